// Tints the finished picture with the colours of its rates, and lays the legend in a corner.
#import pixel/pixel
#import read/shading_rate

const TINT = 0.4;

@group(0) var<uniform> palette: array<vec4f, 16>; // by packed rate
@group(0) var picture: texture_2d<f32>;
@group(0) var legend: texture_2d<f32>;
@group(0) var output: texture_storage_2d<rgba8unorm, write>;

@compute @workgroup_size(8, 8)
fn compute_main(@builtin(global_invocation_id) thread: vec3u) {
    let size = textureDimensions(output);
    if all(thread.xy < size) {
        let tint = palette[rate_pack(rate_of_tile(thread.xy / rate_tile_side()))];
        let shown = bilinear(picture, pixel_at(thread.xy, size).uv);
        var color = mix(shown.rgb, tint.rgb, TINT);
        if all(thread.xy < textureDimensions(legend)) {
            let key = textureLoad(legend, thread.xy, 0);
            color = mix(color, key.rgb, key.a);
        }
        textureStore(output, thread.xy, vec4f(color, 1.0));
    }
}
