// Fog is marched once in a pixel, so laying it over the resolved colour would make every edge
// jagged again. This resolves the fog too, from that of each sample, and weighs each sample's
// colour by the share of it that gets through.
struct Medium { density: f32, distance: f32 }

@group(0) @binding(2) var depths: texture_depth_multisampled_2d;
@group(0) @binding(3) var marched: texture_2d<f32>;
@group(0) @binding(4) var fog_sampler: sampler;
@group(0) @binding(5) var<uniform> medium: Medium;
@group(0) @binding(6) var resolved_fog: texture_storage_2d<rgba16float, write>;

const SAME_OPACITY = 0.01;

fn opacity_at(uv: vec2f, depth: f32) -> f32 {
    let span = distance(view_position(uv, 1.0), view_position(uv, depth));
    return 1.0 - exp(-medium.density * select(min(span, medium.distance), medium.distance, depth == 0.0));
}

// From the pixel nearby that was marched most nearly as far, scaled for the difference.
fn fog_of(uv: vec2f, opacity: f32, own: vec4f) -> vec4f {
    var best = own;
    for (var tap = 0; tap < 9 && abs(best.a - opacity) > SAME_OPACITY; tap++) {
        let offset = vec2f(vec2i(tap % 3, tap / 3) - 1) / view.size;
        let other = textureSampleLevel(marched, fog_sampler, uv + offset, 0.0);
        best = select(best, other, abs(other.a - opacity) < abs(best.a - opacity));
    }
    return vec4f(best.rgb * opacity / max(best.a, 1e-4), opacity);
}

@compute @workgroup_size(8, 8)
fn resolve_fog(@builtin(global_invocation_id) thread: vec3u) {
    let size = textureDimensions(color);
    if any(thread.xy >= size) {
        return;
    }
    let uv = pixel_at(thread.xy, size).uv;
    var passing: array<f32, SAMPLES>;
    var extremes = vec2f(1.0, 0.0);
    for (var index = 0; index < SAMPLES; index++) {
        passing[index] = max(1.0 - opacity_at(uv, textureLoad(depths, thread.xy, index)), 1e-6);
        extremes = vec2f(min(extremes.x, passing[index]), max(extremes.y, passing[index]));
    }
    var mean = textureSampleLevel(marched, fog_sampler, uv, 0.0);
    if extremes.y - extremes.x > SAME_OPACITY {
        var sum = vec4f();
        for (var index = 0; index < SAMPLES; index++) {
            sum += fog_of(uv, 1.0 - passing[index], mean);
        }
        mean = sum / f32(SAMPLES);
    }
    textureStore(resolved_fog, thread.xy, mean);
    textureStore(color, thread.xy, mean_color(thread.xy, passing));
}
