/* The host's side of the lights shaders. It agrees with the HLSL, but not with the GLSL. */
#include <stdint.h>

typedef struct Light {
    float intensity;
    float position[3];
    float color[3];
    uint32_t casts_shadow;
} Light;
