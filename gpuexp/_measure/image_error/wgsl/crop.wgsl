// The part of a picture that starts at a corner.
@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var<storage> corner: vec2u;
@group(0) @binding(2) var part: texture_storage_2d<rgba8unorm, write>;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) thread: vec3u) {
    if all(thread.xy < textureDimensions(part)) {
        textureStore(part, thread.xy, textureLoad(source, corner + thread.xy, 0));
    }
}
