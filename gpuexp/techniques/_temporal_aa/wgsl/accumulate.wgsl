// For each texel of the history: its last value, corrected by the residuals of the samples near it.
// Averaging the samples themselves would blur the history by the width of their weights.

// The width of the Gaussian that weighs a sample, in drawn pixels. A short history has had few
// samples to cover its texels with, so each must reach farther.
const NARROW = 0.15;
const WIDE = 0.42;
const SETTLED = 6.0; // frames
// Resampling wears a history, so in motion samples count for this much more than their share.
const BOOST = 2.1;
const MOVING = 0.2; // drawn pixels a frame
// A texel is held in a range. Where that is so small a share of it, one tap does as well as nine.
const FLAT = 0.02;

@group(0) @binding(0) var samples: texture_2d<f32>;
@group(0) @binding(1) var residuals: texture_2d<f32>;
@group(0) @binding(2) var state: texture_2d<f32>;
@group(0) @binding(3) var drift: texture_2d<f32>;
@group(0) @binding(4) var lowest: texture_2d<f32>;
@group(0) @binding(5) var highest: texture_2d<f32>;
@group(0) @binding(6) var last_history: texture_2d<f32>;
@group(0) @binding(7) var history: texture_storage_2d<rgba16float, write>;

fn gaussian(away: vec2f, sigma: f32) -> vec2f {
    return exp(-0.5 * away * away / (sigma * sigma)) / (2.5066 * sigma);
}

// A store may round toward zero, which would darken the history a little in every frame.
fn nearest_half_floats(color: vec4f) -> vec4f {
    return bitcast<vec4f>((bitcast<vec4u>(color) + 0x1000u) & vec4u(0xffffe000u));
}

@compute @workgroup_size(8, 8)
fn accumulate(@builtin(global_invocation_id) thread: vec3u) {
    if any(thread.xy >= textureDimensions(history)) {
        return;
    }
    let uv = (vec2f(thread.xy) + 0.5) / vec2f(textureDimensions(history));
    let drawn = uv - frame.jitter / frame.size;
    let nearest = texel_at(drawn, textureDimensions(state));
    let here = textureLoad(state, nearest, 0);
    let frames = here.z;

    // The weights are separable, so one tap between the four nearest samples applies them.
    let first = floor(drawn * frame.size - 0.5) + 0.5;
    let t = drawn * frame.size - first;
    let sigma = mix(WIDE, NARROW, smoothstep(1.0, SETTLED, frames));
    let second = gaussian(1.0 - t, sigma);
    let weights = gaussian(t, sigma) + second;
    let residual = filtered(residuals, (first + second / weights) / frame.size);
    let weight = mix(1.0, BOOST, saturate(length(here.xy) / MOVING)) * weights.x * weights.y;

    let low = textureLoad(lowest, nearest, 0);
    let high = textureLoad(highest, nearest, 0);
    let before = uv - here.xy / frame.size;
    var past = filtered(last_history, before);
    if any(high - low > FLAT * high) {
        past = quintic(last_history, before, past);
    }
    var color = past + mix(filtered(drift, drawn), residual, weight / (weight + frames));
    if frames < 1.0 {
        color = mix(quintic(samples, drawn, filtered(samples, drawn)), color, frames);
    }
    color = clamp(color, low, high);
    textureStore(history, thread.xy, nearest_half_floats(color));
}
