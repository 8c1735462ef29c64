// For each sample: what its 3x3 neighbours say of the history there.

// The most frames that a history is worth: at rest, in fast motion, and where motion is in doubt.
const FRAMES = 14.0;
const FAST_FRAMES = 3.0;
const UNSURE_FRAMES = 3.0;
const FAST = 8.0; // pixels a frame
// How far a history may lie outside the samples' range, in multiples of the usual residual.
const SLACK = 2.0;
// How large a common residual must be to count as a change of light, and not as aliasing: against
// the residuals' own spread, and against the local contrast.
const SPREAD = 1.0;
const CONTRAST = 0.5;
const FAST_CONTRAST = 0.05;
const FLOOR = 0.3;
const FORGET = 0.5;

@group(0) @binding(0) var samples: texture_2d<f32>;
@group(0) @binding(1) var residuals: texture_2d<f32>;
@group(0) @binding(2) var flow: texture_2d<f32>;
@group(0) @binding(3) var last_state: texture_2d<f32>;
// Motion; the frames that the history is worth; and the size of the usual residual.
@group(0) @binding(4) var state: texture_storage_2d<rgba16float, write>;
@group(0) @binding(5) var drift: texture_storage_2d<rgba16float, write>;
@group(0) @binding(6) var lowest: texture_storage_2d<rgba16float, write>;
@group(0) @binding(7) var highest: texture_storage_2d<rgba16float, write>;

struct Neighbours {
    low: vec4f,
    high: vec4f,
    residual: vec4f, // their mean
    variance: f32,   // of the residuals
}

fn neighbours_of(xy: vec2i) -> Neighbours {
    var found = Neighbours(vec4f(1.0), vec4f(), vec4f(), 0.0);
    for (var tap = 0; tap < 9; tap++) {
        let step = vec2i(tap % 3, tap / 3) - 1;
        let texel = clamp(xy + step, vec2i(), vec2i(textureDimensions(samples)) - 1);
        let sample = textureLoad(samples, texel, 0);
        let residual = textureLoad(residuals, texel, 0);
        let weight = f32((2 - abs(step.x)) * (2 - abs(step.y))) / 16.0;
        found.low = min(found.low, sample);
        found.high = max(found.high, sample);
        found.residual += weight * residual;
        found.variance += weight * dot(residual, residual);
    }
    found.variance = max(found.variance - dot(found.residual, found.residual), 0.0);
    return found;
}

@compute @workgroup_size(8, 8)
fn rectify(@builtin(global_invocation_id) thread: vec3u) {
    if any(thread.xy >= textureDimensions(state)) {
        return;
    }
    let near = neighbours_of(vec2i(thread.xy));
    let moved = textureLoad(flow, thread.xy, 0);
    let keep = moved.z;
    let sureness = moved.w;
    let last = filtered(last_state, (vec2f(thread.xy) + 0.5 - moved.xy) / frame.size);
    let haste = saturate(length(moved.xy) / FAST);

    // Detail finer than a pixel is missing from some frames, so the range alone would erase it.
    let usual = last.w * sureness * keep;
    let contrast = max(largest(near.high - near.low), usual);
    let signal = dot(near.residual, near.residual);
    let aliasing = mix(FAST_CONTRAST, CONTRAST, sureness * (1.0 - haste)) * contrast * contrast;
    let noise = SPREAD * near.variance + aliasing + usual * usual;
    let change = signal / (signal + noise + 1e-9);
    let gain = change * change;

    let most = min(mix(FRAMES, FAST_FRAMES, haste), mix(UNSURE_FRAMES, FRAMES, sureness));
    let frames = min(last.z + 1.0, most) * keep * (1.0 - FORGET * gain);
    let residual = largest(abs(textureLoad(residuals, thread.xy, 0) - gain * near.residual));
    let slack = SLACK * usual * (1.0 - gain);

    textureStore(state, thread.xy, vec4f(moved.xy, frames, mix(usual, residual, 1.0 / (frames + 2.0))));
    textureStore(drift, thread.xy, max(gain, FLOOR / (frames + 1.0)) * near.residual);
    textureStore(lowest, thread.xy, max(near.low - slack, vec4f()));
    textureStore(highest, thread.xy, min(near.high + slack, vec4f(1.0)));
}
