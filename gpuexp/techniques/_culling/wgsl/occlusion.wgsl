const SNAPPING = 0.125; // pixels; a vertex is rounded to a sixteenth of one, or finer

@group(0) @binding(0) var<storage, read_write> pyramid: Pyramid;

// Its least and its greatest corner on the screen, with depth.
fn screen_box(clip_from_relative: mat4x4f, posed: PosedBox) -> mat2x3f {
    let box = clip_box(clip_from_relative, posed);
    let least_w = box.center.w - dot(abs(vec4f(0.0, 0.0, 0.0, 1.0) * box.axes), vec3f(1.0));
    if least_w <= 2.0 * box.slack.w {
        // It reaches behind the eye, or there is no pyramid yet.
        return mat2x3f(vec3f(2.0), vec3f(2.0));
    }
    var low = vec3f(3e38);
    var high = -low;
    for (var corner = 0u; corner < 8u; corner++) {
        let signs = vec3f((vec3u(corner) >> vec3u(0u, 1u, 2u)) & vec3u(1u)) * 2.0 - 1.0;
        let clip = box.center + box.axes * signs;
        low = min(low, clip.xyz / clip.w);
        high = max(high, clip.xyz / clip.w);
    }
    let slack = (box.slack.xyz + max(-low, high) * box.slack.w) / (least_w - box.slack.w);
    return mat2x3f(low - slack, high + slack);
}

// Whether its box lies behind the pyramid's depth, as the pyramid's own camera saw that.
fn is_hidden(posed: PosedBox, at_least_as_near_as: f32) -> bool {
    let box = screen_box(pyramid.clip_from_relative, posed);
    let low = box[0];
    let high = max(box[1], vec3f(box[1].xy, at_least_as_near_as));
    if any(low.xy > vec2f(1.0)) || any(high.xy < vec2f(-1.0)) {
        return false; // That camera did not see it.
    }

    let pixels = pyramid.size.xy;
    let first = vec2u(clamp((vec2f(low.x, -high.y) + 1.0) / 2.0 * pixels - SNAPPING, vec2f(0.0), pixels - 1.0));
    let last = vec2u(clamp((vec2f(high.x, -low.y) + 1.0) / 2.0 * pixels + SNAPPING, vec2f(0.0), pixels - 1.0));
    // The finest level at which it covers at most 4x4 texels.
    let across = max(last.x - first.x, last.y - first.y) / 3u;
    let level = min(firstLeadingBit(across | 1u) + 1u, u32(pyramid.size.z));
    let start = level_start(vec2u(pixels), level);
    let width = level_size(vec2u(pixels), level).x;
    for (var y = first.y >> level; y <= last.y >> level; y++) {
        for (var x = first.x >> level; x <= last.x >> level; x++) {
            if !(high.z < pyramid.depths[start + y * width + x]) {
                return false;
            }
        }
    }
    return true;
}

// An object that moves away would be hidden by its own last depth. It would be drawn late in every
// frame, and lose each tie in depth.
fn stays_hidden(posed: PosedBox, object: u32) -> bool {
    let own = arrayLength(&pyramid.depths) - 1u - object;
    let last_nearest = pyramid.depths[own];
    pyramid.depths[own] = screen_box(view.clip_from_relative, posed)[1].z;
    return is_hidden(posed, last_nearest);
}
