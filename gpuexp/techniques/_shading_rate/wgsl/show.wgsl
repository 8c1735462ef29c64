// Paints the finished picture in the colours of its rates, and lays the legend in a corner.

override TILE: u32 = 8;

@group(0) @binding(0) var rates: texture_2d<u32>;
@group(0) @binding(1) var<uniform> palette: array<vec4f, 16>; // by packed rate
@group(0) @binding(2) var picture: texture_2d<f32>;
@group(0) @binding(3) var legend: texture_2d<f32>;
@group(0) @binding(4) var output: texture_storage_2d<rgba8unorm, write>;

// Only the picture's brightness is kept: its hues would mix with a rate's into another rate's.
fn painted(shown: vec3f, tint: vec3f) -> vec3f {
    let grey = pow(max(luminance_of(shown), 1e-4), 0.75);
    return mix(vec3f(grey), tint * (0.55 + 0.45 * grey), 0.45);
}

@compute @workgroup_size(8, 8)
fn compute_main(@builtin(global_invocation_id) thread: vec3u) {
    let size = textureDimensions(output);
    if all(thread.xy < size) {
        let tint = palette[textureLoad(rates, thread.xy / TILE, 0).x];
        let shown = textureLoad(picture, thread.xy, 0);
        var color = painted(shown.rgb, tint.rgb);
        if all(thread.xy < textureDimensions(legend)) {
            let key = textureLoad(legend, thread.xy, 0);
            color = mix(color, key.rgb, key.a);
        }
        textureStore(output, thread.xy, vec4f(color, 1.0));
    }
}
