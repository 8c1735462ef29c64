// For each sample: what its 3x3 neighbours say of the history there.

// The most frames that a history is worth: at rest, and where it is not to be trusted.
const FRAMES = 16.0;
const FEW_FRAMES = 3.0;
// Motion, in drawn pixels a frame, between which trust is lost. Fog, highlights and motion blur do
// not move with a surface, so the faster it goes, the less its history is like it.
const SLOW = 0.6;
const FAST = 2.5;
// How much of the last frame's range of colours a history may still lie in.
const MEMORY = 0.8;
const SURE = 0.85; // below this, none: it may be the range of something that has moved away
// Aliasing leaves residuals too. A change of light must stand out against their spread, and against
// the local contrast; or else have one sign in this share of them.
const SPREAD = 0.2;
const CONTRAST = 0.4;
const UNANIMOUS = 0.6;
const NOTICEABLE = 0.03; // a smaller residual has only a part of a vote
// The share of its frames that a history loses by such a change.
const FORGET = 0.7;

@group(0) @binding(0) var samples: texture_2d<f32>;
@group(0) @binding(1) var residuals: texture_2d<f32>;
@group(0) @binding(2) var flow: texture_2d<f32>;
@group(0) @binding(3) var last_state: texture_2d<f32>;
// Motion, and the frames that the history is worth.
@group(0) @binding(4) var state: texture_storage_2d<rgba16float, write>;
// What to add to the history between samples; and the range to hold it in.
@group(0) @binding(5) var drift: texture_storage_2d<rgba16float, write>;
@group(0) @binding(6) var lowest: texture_storage_2d<rgba16float, write>;
@group(0) @binding(7) var highest: texture_storage_2d<rgba16float, write>;
@group(0) @binding(8) var last_lowest: texture_2d<f32>;
@group(0) @binding(9) var last_highest: texture_2d<f32>;

struct Neighbours {
    low: vec4f,
    high: vec4f,
    residual: vec4f, // their mean
    variance: f32,   // of the residuals
    agreement: f32,  // the mean of their signs
}

fn vote(residual: vec4f) -> f32 {
    return clamp(dot(residual, vec4f(1.0)) / NOTICEABLE, -1.0, 1.0);
}

fn neighbours_of(xy: vec2i) -> Neighbours {
    var found = Neighbours(vec4f(1.0), vec4f(), vec4f(), 0.0, 0.0);
    let last = vec2i(textureDimensions(samples)) - 1;
    for (var tap = 0; tap < 9; tap++) {
        let step = vec2i(tap % 3, tap / 3) - 1;
        let texel = clamp(xy + step, vec2i(), last);
        let sample = textureLoad(samples, texel, 0);
        let residual = textureLoad(residuals, texel, 0);
        let weight = f32((2 - abs(step.x)) * (2 - abs(step.y))) / 16.0;
        found.low = min(found.low, sample);
        found.high = max(found.high, sample);
        found.residual += weight * residual;
        found.variance += weight * dot(residual, residual);
        // These taps are far apart, since a moire gives close ones the same sign.
        let far = textureLoad(residuals, clamp(xy + 3 * step, vec2i(), last), 0);
        found.agreement += (vote(residual) + vote(far)) / 18.0;
    }
    found.variance = max(found.variance - dot(found.residual, found.residual), 0.0);
    return found;
}

// From 0, where the residuals look like aliasing, to 1.
fn change_of_light(near: Neighbours, contrast: f32) -> f32 {
    let signal = dot(near.residual, near.residual);
    let share = signal / (signal + SPREAD * near.variance + CONTRAST * contrast * contrast + 1e-9);
    return max(share * share, smoothstep(UNANIMOUS, 0.9, abs(near.agreement)));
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
    let before = (vec2f(thread.xy) + 0.5 - moved.xy) / frame.size;
    let last = texel_at(before, textureDimensions(state));
    let trust = sureness * (1.0 - smoothstep(SLOW, FAST, length(moved.xy)));

    // Detail finer than a pixel is missing from some frames, so one frame's range would erase it.
    let memory = MEMORY * smoothstep(SURE, 1.0, trust) * keep;
    let low = min(near.low, mix(near.low, textureLoad(last_lowest, last, 0), memory));
    let high = max(near.high, mix(near.high, textureLoad(last_highest, last, 0), memory));

    let change = change_of_light(near, trust * largest(high - low));
    let earlier = textureLoad(last_state, last, 0).z + 1.0;
    let frames = min(earlier, mix(FEW_FRAMES, FRAMES, trust)) * keep * (1.0 - FORGET * change);

    textureStore(state, thread.xy, vec4f(moved.xy, frames, 0.0));
    textureStore(drift, thread.xy, max(change, (1.0 - trust) / (frames + 1.0)) * near.residual);
    textureStore(lowest, thread.xy, mix(low, near.low, change));
    textureStore(highest, thread.xy, mix(high, near.high, change));
}
