// A segment is all that lies within its radius on the screen, so caps and joins are round.

// Where two segments meet, each pixel goes to the nearer, so that none is blended twice.
override JOINED: bool = false;

// Segments are cut off this many half screens from the middle, to keep their pixels precise.
const GUARD = 4.0;
// In pixels. Outside a bend both segments are equally near, and the earlier one wins by this.
const HEAD_START = 0.002;

struct Segment {
    @builtin(position) clip: vec4f,
    @location(0) @interpolate(flat) start: vec4f, // x, y, radius and depth
    @location(1) @interpolate(flat) end: vec4f,
    @location(2) @interpolate(flat) before: vec4f, // a neighbour's far end; w is 1 if there is one
    @location(3) @interpolate(flat) after: vec4f,
    @location(4) @interpolate(flat) start_paint: vec4f,
    @location(5) @interpolate(flat) end_paint: vec4f,
    @location(6) @interpolate(flat) last_start: vec4f, // the last frame's x, y and w; this one's w
    @location(7) @interpolate(flat) last_end: vec4f,
    @location(8) @interpolate(flat) along: vec4f, // at both ends: distances, then shares of the whole
}

struct LineTargets {
    @location(0) color: vec4f,
    @location(1) motion: vec2f,
    @builtin(frag_depth) depth: f32,
}

// What can be seen of the segment that a node starts.
struct Part {
    start: vec4f,
    end: vec4f,
    shares: vec2f,
}

fn inside(shares: vec2f, first: f32, second: f32) -> vec2f {
    if first == second {
        return select(vec2f(1.0, 0.0), shares, first >= 0.0);
    }
    let crossing = first / (first - second);
    let entered = vec2f(max(shares.x, crossing), shares.y);
    return select(vec2f(shares.x, min(shares.y, crossing)), entered, second > first);
}

fn part_of(number: u32, rows: mat3x4f) -> Part {
    let a = clip_at(nodes[number].position, rows);
    let b = clip_at(nodes[number + 1u].position, rows);
    var shares = inside(inside(style.extent, a.w - a.z, b.w - b.z), a.z, b.z);
    shares = inside(inside(shares, GUARD * a.w + a.x, GUARD * b.w + b.x), GUARD * a.w - a.x, GUARD * b.w - b.x);
    shares = inside(inside(shares, GUARD * a.w + a.y, GUARD * b.w + b.y), GUARD * a.w - a.y, GUARD * b.w - b.y);
    return Part(a + (b - a) * shares.x, b + (b - a) * (shares.y - 1.0), shares);
}

fn end_at(clip: vec4f, unit_pixel: f32) -> vec4f {
    let radius = 0.5 * style.size * pixels_a_unit(unit_pixel, clip.w);
    return vec4f(on_screen(clip), radius, clip.z / clip.w);
}

fn distances_of(number: u32, part: Part, rows: mat3x4f) -> vec2f {
    let first = nodes[number].position;
    let so_far = select(0.0, distances[number + style.first_distance], style.stride == 1u);
    if style.space == SPACE_SCREEN {
        let clip = clip_at(first, rows);
        let origin = on_screen(select(part.start, clip, clip.w > 0.0));
        let pixels = vec2f(distance(origin, on_screen(part.start)), distance(origin, on_screen(part.end)));
        return so_far + pixels * sign(part.shares) / picture.pixel_ratio;
    }
    let way = nodes[number + 1u].position - first;
    return so_far + part.shares * length(select(way, vec4f(way, 0.0) * rows, style.space == SPACE_WORLD));
}

@vertex
fn quad_corner(@builtin(vertex_index) index: u32, @builtin(instance_index) object: u32) -> Segment {
    let number = index / 4u * style.stride;
    let node = nodes[number];
    let next = nodes[number + 1u];
    let rows = current_pose(object);
    let part = part_of(number, rows);
    var out: Segment;
    if node.size == 0.0 || part.shares.x >= part.shares.y || is_hidden(rows) {
        return out;
    }
    let unit_pixel = pixel_length(0u, rows);
    out.start = end_at(part.start, unit_pixel);
    out.end = end_at(part.end, unit_pixel);
    if JOINED && node.more.x != 0u && part.shares.x == 0.0 {
        out.before = vec4f(end_at(part_of(number + node.more.x, rows).start, unit_pixel).xyz, 1.0);
    }
    if JOINED && node.more.y != 0u && part.shares.y == 1.0 {
        out.after = vec4f(end_at(part_of(number + node.more.y, rows).end, unit_pixel).xyz, 1.0);
    }
    out.start_paint = paint_of(node);
    out.end_paint = select(paint_of(next), out.start_paint, style.by_segment == 1u);
    let last = last_clip_at(node.position, object);
    let last_way = last_clip_at(next.position, object) - last;
    out.last_start = vec4f(last + last_way * part.shares.x, part.start.w);
    out.last_end = vec4f(last + last_way * part.shares.y, part.end.w);
    out.along = vec4f(0.0, 0.0, part.shares);
    if DASHED {
        out.along = vec4f(distances_of(number, part, rows), part.shares);
    }

    let way = out.end.xy - out.start.xy;
    let ahead = select(vec2f(1.0, 0.0), way / max(length(way), 1e-12), length(way) > 1e-6);
    var margin = vec2f(reach_of(max(out.start.z, out.end.z)));
    if FORM == FORM_THIN_LINE { // One pixel in each row or column, as a GPU's own lines have.
        margin = vec2f(0.0, 0.5 * max(abs(ahead.x), abs(ahead.y)));
    } else if FORM == FORM_ARROW {
        margin.x = 0.0;
    }
    let corner = corner_of(index);
    let offset = mat2x2f(ahead, vec2f(-ahead.y, ahead.x)) * (corner * margin);
    let at = select(out.start.xy, out.end.xy, corner.x > 0.0) + offset;
    out.clip = vec4f(at * 2.0 / picture.size, 0.5, 1.0);
    return out;
}

// For the nearest place on a segment: its share of the way on the screen, its distance and radius.
fn nearest_on(start: vec4f, end: vec4f, at: vec2f) -> vec3f {
    let way = end.xy - start.xy;
    let share = saturate(dot(at - start.xy, way) / max(dot(way, way), 1e-12));
    let radius = mix(start.z, end.z, share);
    return vec3f(share, length(at - start.xy - way * share), max(radius, select(LEAST_RADIUS, 0.0, SMOOTH)));
}

fn is_a_neighbours(in: Segment, at: vec2f, own: vec3f) -> bool {
    let before = nearest_on(in.before, in.start, at);
    let after = nearest_on(in.end, in.after, at);
    let outside = own.y - own.z;
    return (in.before.w == 1.0 && before.y - before.z < outside + HEAD_START)
        || (in.after.w == 1.0 && after.y - after.z + HEAD_START <= outside);
}

fn in_perspective(in: Segment, share: f32) -> f32 {
    return share * in.last_start.w / mix(in.last_end.w, in.last_start.w, share);
}

// In pixels.
fn gap_at(in: Segment, share: f32) -> f32 {
    var place = share;
    var pace = 1.0;
    if style.space != SPACE_SCREEN {
        place = in_perspective(in, share);
        let w = mix(in.last_end.w, in.last_start.w, share);
        pace = in.last_start.w * in.last_end.w / (w * w);
    }
    let pixels = distance(in.start.xy, in.end.xy) / max(abs(in.along.y - in.along.x) * pace, 1e-20);
    return to_dash(mix(in.along.x, in.along.y, place)) * pixels;
}

@fragment
fn quad_fragment(in: Segment) -> LineTargets {
    let at = (in.clip.xy / view.size - 0.5) * vec2f(1.0, -1.0) * picture.size;
    let nearest = nearest_on(in.start, in.end, at);
    let share = in_perspective(in, nearest.x);
    let radius = nearest.z;
    let of_whole = saturate(mix(in.along.z, in.along.w, share));
    var away = nearest.y;
    if DASHED {
        away = length(vec2f(away, gap_at(in, nearest.x)));
    }
    var coverage = coverage_of(away - radius, away, radius);
    if FORM == FORM_THIN_LINE {
        coverage = 1.0;
    } else if FORM == FORM_ARROW { // It narrows to its tip, and has a notch in its first third.
        let outside = max(away - radius * (1.0 - of_whole), radius * (1.0 - 3.0 * of_whole) - away);
        coverage = coverage_of(outside, away, radius);
    }
    let color = color_of(mix(in.start_paint, in.end_paint, of_whole));
    let alpha = saturate(color.a) * coverage * style.opacity;
    if coverage <= 0.0 || !passes_alpha_test(alpha) || (JOINED && is_a_neighbours(in, at, nearest)) {
        discard;
    }
    let way = in.end - in.start;
    let middle = in.start + way * nearest.x;
    // Of two lines that run together into the distance, such as axes on a grid, the thicker shows.
    let lift = 0.01 * radius * abs(way.w) / max(length(way.xy), radius + 1.0);
    let depth = saturate(middle.w + lift);
    if is_of_other_pass(in.clip.xy, depth) {
        discard;
    }
    let out = targets_of(color.rgb, alpha, middle.xy, mix(in.last_start.xyz, in.last_end.xyz, share));
    return LineTargets(out.color, out.motion, depth);
}
