// The history at the picture's size. Where it is twice as large, one tap is the mean of 2x2.
@group(0) @binding(0) var history: texture_2d<f32>;
@group(0) @binding(1) var color: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(8, 8)
fn present(@builtin(global_invocation_id) thread: vec3u) {
    let size = textureDimensions(color);
    if all(thread.xy < size) {
        textureStore(color, thread.xy, filtered(history, (vec2f(thread.xy) + 0.5) / vec2f(size)));
    }
}
