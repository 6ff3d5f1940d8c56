@group(0) @binding(0) var<uniform> scene: Scene;
@group(0) @binding(1) var<storage, read_write> positions: array<Position>;
@group(0) @binding(2) var albedo: texture_2d<f32>;

const MAX_LIGHTS: u32 = 2u;
alias Position = vec3<f32>;

struct Scene {
    view: mat4x4f,
    lights: array<Light, MAX_LIGHTS>,
    lod_distances: array<f32, MAX_LIGHTS + 1>,
}

struct Light {
    intensity: f32,
    position: Position, /* in world space */
    color: vec3f,
    casts_shadow: u32,
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if (id.x < arrayLength(&positions)) {
        positions[id.x] += scene.lights[0].position;
    }
}
