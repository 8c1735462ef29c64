// Runs `shade` on every pixel.
#import pixel/pixel

@group(1) var output: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(8, 8)
fn compute_main(@builtin(global_invocation_id) thread: vec3u) {
    let size = textureDimensions(output);
    if all(thread.xy < size) {
        textureStore(output, thread.xy, shade(pixel_at(thread.xy, size)));
    }
}
