// Fills the coarse blocks from the last frame and from this frame's samples. One thread a pixel.
// A pixel with no sample on its own surface goes on a list, to be shaded by itself.

// Fog lies along the ray, and its shafts do not move with the surface behind them. Any share of
// its reprojected history adds to the error, so it has one only where all is still.
override ON_SURFACES: bool;
// The share of a change at the samples that the pixels between them follow at once. All of it
// would make the picture boil as the samples move.
const FOLLOW = 0.25;
// Samples that agree to within this share of their value leave no detail worth fetching.
const FLAT = 0.01;
const ZOOM = 0.25;
const STILL = 1.0 / 64.0; // pixels a frame; rounding gives what stands still a little motion

@group(0) @binding(0) var before: texture_2d<f32>;
@group(0) @binding(1) var depth_before: texture_2d<f32>;
@group(0) @binding(2) var filtered: sampler;
@group(0) @binding(3) var history: texture_storage_2d<rgba16float, write>;

// The sample of the block that this pixel is in, which may be in a cell with another rate.
fn sample_near(at: vec2i, size: vec2u) -> vec2u {
    let xy = vec2u(clamp(at, vec2i(0), vec2i(size) - 1));
    let rate = rate_of_cell(xy);
    return rate_turn_of(RateBlock((xy >> rate) << rate, rate), size);
}

// Whether the last frame saw this surface there: as one that stands still, or that the camera follows.
fn was_seen(uv: vec2f, then: vec2f, here: f32) -> bool {
    let seen = textureLoad(depth_before, texel_at(then, textureDimensions(depth_before)), 0).x;
    let clip = view.previous_clip_from_relative * vec4f(relative_position(uv, here), 1.0);
    let near = nearness(vec4f(seen, here, select(0.0, clip.z / clip.w, here > 0.0), 0.0));
    // From much nearer or further off, as before a cut, it saw other detail.
    let alike = abs(near.yz - near.x) <= vec2f(OFF_SAMPLE * scale_of(near.x));
    let is_as_near = abs(near.y - near.x) <= ZOOM * scale_of(near.x);
    return all(then == saturate(then)) && any(alike) && is_as_near;
}

fn earlier(xy: vec2u, size: vec2u, travel: vec2f) -> vec4f {
    return textureSampleLevel(before, filtered, pixel_at(xy, size).uv - travel, 0.0);
}

fn filled(xy: vec2u, size: vec2u, rate: vec2u) -> vec4f {
    let side = vec2i(vec2u(1u) << rate);
    let past = (vec2i(xy) - vec2i(rate_turn())) & (side - 1);
    let first = vec2i(xy) - past;
    if all(past == vec2i(0)) {
        return textureLoad(samples, xy, 0);
    }
    let a = sample_near(first, size);
    let b = sample_near(first + vec2i(side.x, 0), size);
    let c = sample_near(first + vec2i(0, side.y), size);
    let d = sample_near(first + side, size);
    let corners = corners_at(a, b, c, d, size);
    let here = depth_at(xy, size);
    let weights = weights_at(nearness(vec4f(here)).x, vec2f(past) / vec2f(side), corners);
    let smoothed = corners.values * weights.shares;
    if !weights.found {
        list_edges(xy, 1u, 1u);
        return smoothed;
    }

    let a_value = mix(smoothed, corners.values[0], weights.similar.x);
    let b_value = mix(smoothed, corners.values[1], weights.similar.y);
    let c_value = mix(smoothed, corners.values[2], weights.similar.z);
    let d_value = mix(smoothed, corners.values[3], weights.similar.w);
    let low = min(min(a_value, b_value), min(c_value, d_value));
    let high = max(max(a_value, b_value), max(c_value, d_value));
    let spread = high - low; // History that lies further than this outside the samples is stale.
    let is_steady = all(view.previous_clip_from_relative[3] == view.clip_from_relative[3])
        && all(view.previous_clip_from_relative[2] == view.clip_from_relative[2]);
    let has_no_detail = !ON_SURFACES || all(spread <= FLAT * abs(high));
    if frame.has_previous == 0u || (!is_steady && has_no_detail) {
        return smoothed;
    }
    let uv = pixel_at(xy, size).uv;
    let motion = read_motion(uv);
    let travel = motion / view.size;
    if !was_seen(uv, uv - travel, here) {
        return smoothed;
    }
    let old = earlier(xy, size, travel);
    if is_steady && length(motion) < STILL {
        return clamp(old, low - spread, high + spread);
    }
    if !ON_SURFACES {
        return smoothed;
    }
    // Light changes as the view does, by about as much as it has changed at the samples.
    let at_corners = mat4x4f(
        earlier(a, size, travel), earlier(b, size, travel),
        earlier(c, size, travel), earlier(d, size, travel),
    );
    let updated = old + FOLLOW * (smoothed - at_corners * weights.shares);
    // Where no sample is negative, light is not to become so.
    return clamp(updated, max(low - spread, min(low, vec4f())), high + spread);
}

@compute @workgroup_size(RATE_CELL, RATE_CELL)
fn compute_main(@builtin(global_invocation_id) thread: vec3u) {
    let size = textureDimensions(output);
    if all(thread.xy < size) {
        let value = filled(thread.xy, size, rate_of_cell(thread.xy));
        textureStore(output, thread.xy, value);
        textureStore(history, thread.xy, value);
    }
}
