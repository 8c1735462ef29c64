// Coarse where a whole tile moves fast, or lies under the overlay.
// The thresholds are the pixels a frame from which an axis is shaded at half and at quarter rate.

// Motion hides less across its direction than along it.
const RATE_ACROSS = 0.5;
// The overlay's opacity from which what lies under it is shaded at half and at quarter rate.
const RATE_COVERED = vec2f(0.25, 0.5);

struct RateMotion {
    thresholds: vec2f,
    fog_distance: f32,
}

@group(0) @binding(0) var<uniform> rate_motion_settings: RateMotion;

fn rate_reached(value: vec2f, thresholds: vec2f) -> vec2u {
    return vec2u(value > vec2f(thresholds.x)) + vec2u(value > vec2f(thresholds.y));
}

// Against the sky, what is seen of the fog is the fog itself, which the camera moves through.
// The far end of the ray is its slowest point.
fn rate_motion(uv: vec2f) -> vec2f {
    if rate_motion_settings.fog_distance > 0.0 && stored_depth(uv) == 0.0 {
        let end = relative_position(uv, 1.0) + ray_through(uv) * rate_motion_settings.fog_distance;
        let before = view.previous_clip_from_relative * vec4f(end, 1.0);
        return select(vec2f(0.0), (uv - uv_of(before)) * view.size, before.w > 1e-6);
    }
    return read_motion(uv);
}

fn rate_source(first: vec2u, end: vec2u) -> vec2u {
    var slowest = vec2f(1e9);
    var cover = 1.0;
    for (var y = first.y; y < end.y; y++) {
        for (var x = first.x; x < end.x; x++) {
            let uv = rate_pixel(x, y).uv;
            let motion = rate_motion(uv);
            slowest = min(slowest, max(abs(motion), vec2f(RATE_ACROSS * length(motion))));
            if cover > RATE_COVERED.x {
                cover = min(cover, read_overlay(uv).a);
            }
        }
    }
    let moving = rate_reached(slowest, rate_motion_settings.thresholds);
    return max(moving, rate_reached(vec2f(cover), RATE_COVERED));
}
