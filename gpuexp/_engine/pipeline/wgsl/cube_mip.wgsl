#import read/sampler

@group(0) var source: texture_2d_array<f32>;
@group(0) var output: texture_storage_2d_array<rgba16float, write>;

@compute @workgroup_size(8, 8)
fn compute_main(@builtin(global_invocation_id) thread: vec3u) {
    let size = textureDimensions(output);
    if all(thread.xy < size) {
        let uv = (vec2f(thread.xy) + 0.5) / vec2f(size);
        let color = textureSampleLevel(source, linear_sampler, uv, thread.z, 0.0);
        textureStore(output, thread.xy, thread.z, color);
    }
}
