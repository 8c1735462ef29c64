// Coarse along each axis on which luminance changes little, after NVIDIA Adaptive Shading.
// It looks only at what this frame has shaded in full, so a coarse rate cannot lock itself in.

// Before the lighting there is no colour, and the G-buffer stands in for it.
override RATE_LIT: bool = true;
override RATE_PLAIN_BACKDROP: bool = true;

@group(0) @binding(0) var<uniform> rate_tolerance: f32;
@group(0) @binding(1) var rate_color: texture_2d<f32>; // lit, or else emitted

// The square root is close to how bright it looks. Negative where nothing is known.
fn rate_luminance(x: u32, y: u32) -> f32 {
    let uv = rate_pixel(x, y).uv;
    var light = textureLoad(rate_color, texel_at(uv, textureDimensions(rate_color)), 0).rgb;
#ifndef RATE_FLAT
    if !RATE_LIT {
        if stored_depth(uv) == 0.0 {
            return select(-1.0, 0.0, RATE_PLAIN_BACKDROP);
        }
        let surface = read_surface(uv);
        let facing = dot(surface.normal, normalize(vec3f(1.0, 2.0, 1.0))) * 0.4 + 0.6;
        light += surface.albedo * select(facing, 1.0, surface.model == MODEL_UNLIT);
    }
#endif
    return sqrt(saturate(luminance_of(light)));
}

fn rate_source(first: vec2u, end: vec2u) -> vec2u {
    var steepest = vec2f(0.0);
    var slowest = vec2f(1e9);
    var total = 0.0;
    for (var y = first.y; y < end.y; y++) {
        var here = rate_luminance(first.x, y);
        for (var x = first.x; x < end.x; x++) {
            if here < 0.0 {
                return vec2u(0u);
            }
            // The last differences reach into the next tile, as the interpolation will.
            let next = vec2f(rate_luminance(x + 1u, y), rate_luminance(x, y + 1u));
            steepest = max(steepest, abs(next - here));
            slowest = min(slowest, abs(read_motion(rate_pixel(x, y).uv)));
            total += here;
            here = next.x;
        }
    }
    let count = (end.x - first.x) * (end.y - first.y);
    let error = steepest / (total / f32(count) + 0.1);
    let blur = max(slowest * 0.5, vec2f(1e-6));
    let at_half = error * pow(1.0 + pow(1.05 * blur, vec2f(3.1)), vec2f(-0.35));
    let at_quarter = error * 2.13 * pow(1.0 + pow(0.55 * blur, vec2f(2.41)), vec2f(-0.49));
    let tolerance = vec2f(rate_tolerance);
    return select(vec2u(at_half < tolerance), RATE_COARSEST, at_quarter < tolerance);
}
