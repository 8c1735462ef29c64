// Keeps the colour as it is before blended meshes are drawn.
@group(0) @binding(0) var color: texture_2d<f32>;
@group(0) @binding(1) var opaque: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(8, 8)
fn copy(@builtin(global_invocation_id) thread: vec3u) {
    let size = textureDimensions(opaque);
    if all(thread.xy < size) {
        let uv = (vec2f(thread.xy) + 0.5) / vec2f(size); // The lighting may have been scaled.
        textureStore(opaque, thread.xy, filtered(color, uv));
    }
}
