#version 450
#extension GL_EXT_scalar_block_layout : enable

#define MAX_LIGHTS 2
const uint MAX_LOD = 2u;

struct Light {
    float intensity;
    vec3 position; /* in world space */
    vec3 color;
    bool casts_shadow;
};

layout(std140, set = 0, binding = 0) uniform Scene {
    mat4 view;
    Light lights[MAX_LIGHTS];
    float lod_distances[MAX_LOD + 1];
} scene;

layout(std430, binding = 1) readonly buffer Particles {
    uint count;
    vec3 positions[];
};

layout(binding = 2) uniform sampler2D albedo;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

void main() {
    colour = texture(albedo, uv);
    for (int i = 0; i < MAX_LIGHTS; i++) {
        colour.rgb += scene.lights[i].color * scene.lights[i].intensity;
    }
}
