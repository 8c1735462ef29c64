// Paints the finished picture in the colours of its rates, and lays the legend in a corner.
#import color
#import pixel/pixel
#import read/shading_rate

@group(0) var<uniform> palette: array<vec4f, 16>; // by packed rate
@group(0) var picture: texture_2d<f32>;
@group(0) var legend: texture_2d<f32>;
@group(0) var output: texture_storage_2d<rgba8unorm, write>;

// Only the picture's brightness is kept: its hues would mix with a rate's into another rate's.
fn painted(shown: vec3f, tint: vec3f) -> vec3f {
    let grey = pow(max(luminance_of(shown), 1e-4), 0.75);
    return mix(vec3f(grey), tint * (0.55 + 0.45 * grey), 0.45);
}

@compute @workgroup_size(8, 8)
fn compute_main(@builtin(global_invocation_id) thread: vec3u) {
    let size = textureDimensions(output);
    if all(thread.xy < size) {
        let tint = palette[rate_pack(rate_of_tile(thread.xy / rate_tile_side()))];
        let shown = bilinear(picture, pixel_at(thread.xy, size).uv);
        var color = painted(shown.rgb, tint.rgb);
        if all(thread.xy < textureDimensions(legend)) {
            let key = textureLoad(legend, thread.xy, 0);
            color = mix(color, key.rgb, key.a);
        }
        textureStore(output, thread.xy, vec4f(color, 1.0));
    }
}
