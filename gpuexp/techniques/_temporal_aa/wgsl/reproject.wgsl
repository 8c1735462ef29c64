// For each sample: where its history lies, whether that is of the same surface, and how they differ.

// A surface may come this much nearer or farther in a frame, as a share of the view's height there.
const DEPTH_SLACK = 0.03;
// A change of motion, in pixels a frame, that leaves it wholly in doubt.
const SLIP = 2.0;
// And one that means a cut, as a share of the view's height.
const CUT = 0.04;
// A change by blended meshes that is plain to see.
const VISIBLE = 0.03;

@group(0) @binding(0) var blended: texture_2d<f32>;
@group(0) @binding(1) var last_surfaces: texture_2d<u32>;
@group(0) @binding(2) var surfaces: texture_storage_2d<rgba32uint, write>;
// Motion; the share of its history that a pixel keeps; and how sure the motion is.
@group(0) @binding(3) var flow: texture_storage_2d<rgba16float, write>;
@group(0) @binding(4) var color: texture_2d<f32>;
@group(0) @binding(5) var last_history: texture_2d<f32>;
@group(0) @binding(6) var samples: texture_storage_2d<rgba16float, write>;
@group(0) @binding(7) var residuals: texture_storage_2d<rgba16float, write>;

// What lies in 3x3 pixels. Ranges are compared, because jitter moves an edge from pixel to pixel.
struct Surfaces {
    depths: vec2f,  // the farthest and the nearest, as stored
    motion: vec2f,  // of the nearest, so that an edge moves with the thing that has it
    blended: vec2f, // the least and the most
}

fn surfaces_around(xy: vec2i) -> Surfaces {
    var found = Surfaces(vec2f(1.0, 0.0), vec2f(), vec2f(1.0, 0.0));
    var nearest = (vec2f(xy) + 0.5) / frame.size;
    let has_mask = any(textureDimensions(blended) > vec2u(1u));
    var change = textureLoad(blended, vec2i(), 0).x;
    for (var tap = 0; tap < 9; tap++) {
        let uv = (vec2f(xy + vec2i(tap % 3, tap / 3)) - 0.5) / frame.size;
        let depth = stored_depth(uv);
        if has_mask {
            change = textureLoad(blended, texel_at(uv, textureDimensions(blended)), 0).x;
        }
        nearest = select(nearest, uv, depth > found.depths.y);
        found.depths = vec2f(min(found.depths.x, depth), max(found.depths.y, depth));
        found.blended = vec2f(min(found.blended.x, change), max(found.blended.y, change));
    }
    found.motion = read_motion(nearest);
    return found;
}

fn packed(found: Surfaces) -> vec4u {
    return vec4u(bitcast<vec2u>(found.depths), pack2x16float(found.motion), pack2x16unorm(found.blended));
}

fn unpacked(words: vec4u) -> Surfaces {
    return Surfaces(bitcast<vec2f>(words.xy), unpack2x16float(words.z), unpack2x16unorm(words.w));
}

// Where the last frame's camera saw this point, if the point stood still.
fn clip_before(uv: vec2f, depth: f32) -> vec4f {
    return view.previous_clip_from_relative * vec4f(relative_position(uv, depth), 1.0);
}

fn depth_before(uv: vec2f, depth: f32) -> f32 {
    if depth == 0.0 {
        return 0.0;
    }
    let clip = clip_before(uv, depth);
    return saturate(clip.z / max(clip.w, 1e-20));
}

// A cut to a closer view hardly moves the middle of the picture, but its history is too coarse.
fn is_magnified(uv: vec2f, depth: f32, before: vec2f) -> bool {
    let here = uv_of(clip_before(uv, depth));
    let below = uv_of(clip_before(uv + vec2f(0.0, 0.1), depth));
    let stood_still = length((here - before) * frame.size) < 2.0;
    return depth > 0.0 && stood_still && length((below - here) * frame.size) < 0.07 * frame.size.y;
}

fn is_well_in_front(depth: f32, other: f32) -> bool {
    if depth <= other {
        return false;
    }
    let top = view_position(vec2f(0.5, 0.0), depth);
    let height = distance(top, view_position(vec2f(0.5, 1.0), depth));
    return other == 0.0 || top.z - view_position(vec2f(0.5), other).z > DEPTH_SLACK * height;
}

// Motion vectors have no depth, so a surface may have stood still, or have kept up with the camera.
fn is_other_surface(uv: vec2f, now: vec2f, last: vec2f) -> bool {
    let farthest = min(now.x, depth_before(uv, now.x));
    let nearest = max(now.y, depth_before(uv, now.y));
    return is_well_in_front(last.x, nearest) || is_well_in_front(farthest, last.y);
}

@compute @workgroup_size(8, 8)
fn reproject(@builtin(global_invocation_id) thread: vec3u) {
    if any(thread.xy >= textureDimensions(flow)) {
        return;
    }
    let uv = (vec2f(thread.xy) + 0.5) / frame.size;
    let now = surfaces_around(vec2i(thread.xy));
    let before = uv - now.motion / frame.size;
    let last = unpacked(textureLoad(last_surfaces, texel_at(before, textureDimensions(flow)), 0));

    let slip = distance(now.motion, last.motion);
    let steady = min(length(now.motion), length(last.motion));
    let is_cut = slip > max(CUT * frame.size.y, 4.0) + 0.5 * steady
        || is_magnified(uv, now.depths.y, before);
    let was_in_view = frame.has_previous == 1u && all(abs(before - 0.5) <= 0.5 + 0.5 / frame.size);
    let is_valid = was_in_view && !is_cut && !is_other_surface(uv, now.depths, last.depths);
    let blended_change = max(now.blended.x - last.blended.y, last.blended.x - now.blended.y);
    let keep = select(0.0, 1.0 - saturate(blended_change / VISIBLE), is_valid);
    let doubt = max(slip / SLIP, max(now.blended.y, last.blended.y) / VISIBLE);

    let sample = displayed(textureLoad(color, texel_at(uv, textureDimensions(color)), 0));
    let past = filtered(last_history, before + frame.jitter / frame.size);
    textureStore(surfaces, thread.xy, packed(now));
    textureStore(flow, thread.xy, vec4f(now.motion, keep, 1.0 - saturate(doubt)));
    textureStore(samples, thread.xy, sample);
    textureStore(residuals, thread.xy, select(vec4f(), sample - past, keep > 0.0));
}
