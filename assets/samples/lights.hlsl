#define MAX_LIGHTS 2
static const uint MAX_LOD = 2;

struct Light {
    float intensity;
    float3 position; /* in world space */
    float3 color;
    bool casts_shadow;
};

cbuffer Scene : register(b0) {
    float4x4 view;
    Light lights[MAX_LIGHTS];
    float lod_distances[MAX_LOD + 1];
};

RWStructuredBuffer<float3> positions : register(u0);
Texture2D<float4> albedo : register(t0);

[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
    positions[id.x] += lights[0].position;
}
