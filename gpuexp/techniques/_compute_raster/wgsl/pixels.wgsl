// Which pixels a snapped triangle covers, and at what depth. Coverage is exact, in whole numbers,
// so triangles that share an edge leave no hole and cover no pixel twice.

struct PixelBox {
    low: vec2i,
    high: vec2i,
}

// Its depth is the least of its corners' and a sum of positive terms, so nothing cancels.
struct Plane {
    least: f32,
    rises: vec3f, // for each step of the edge that is opposite a corner
    cutout: Cutout,
    clip: mat3x4f,
}

// The pixels whose centres lie within its bounds.
fn pixel_box(a: vec2i, b: vec2i, c: vec2i) -> PixelBox {
    let low = (min(a, min(b, c)) + 255) >> vec2u(8u);
    let high = max(a, max(b, c)) >> vec2u(8u);
    return PixelBox(max(low, vec2i()), min(high, vec2i(this_round.size) - 1));
}

fn wide_cross(u: vec2i, v: vec2i) -> i64 {
    return i64(u.x) * i64(v.y) - i64(u.y) * i64(v.x);
}

// The top-left rule: a pixel's centre that lies on any other edge is outside.
fn edge_limits(across: vec3i, down: vec3i) -> vec3i {
    return vec3i((down > vec3i()) | ((down == vec3i()) & (across <= vec3i())));
}

// Of the edges that are opposite a, b and c.
fn edges_across(t: Snapped) -> vec3i {
    return vec3i(t.c.x - t.b.x, t.a.x - t.c.x, t.b.x - t.a.x);
}

fn edges_down(t: Snapped) -> vec3i {
    return vec3i(t.c.y - t.b.y, t.a.y - t.c.y, t.b.y - t.a.y);
}

fn clip_corners(object: u32, triangle: u32) -> mat3x4f {
    let p = triangle_positions(object, triangle);
    let m = view.clip_from_relative;
    return mat3x4f(m * vec4f(p[0], 1.0), m * vec4f(p[1], 1.0), m * vec4f(p[2], 1.0));
}

// `clip` has the whole triangle's corners, which only a cut-out needs.
fn plane_of(t: Snapped, cutout: Cutout, clip: mat3x4f) -> Plane {
    var plane = Plane(0.0, vec3f(), cutout, clip);
    plane.least = min(t.depths.x, min(t.depths.y, t.depths.z));
    plane.rises = (t.depths - plane.least) / f32(wide_cross(t.b - t.a, t.c - t.a));
    if t.is_biased != 0u {
        let slopes = vec2f(dot(plane.rises, vec3f(edges_down(t))), dot(plane.rises, vec3f(edges_across(t))));
        let nearest = max(t.depths.x, max(t.depths.y, t.depths.z));
        let least_step = bitcast<f32>(bitcast<u32>(nearest) & 0x7f800000u) / 8388608.0;
        plane.least += dot(this_round.biases, vec2f(least_step, 256.0 * max(abs(slopes.x), abs(slopes.y))));
    }
    return plane;
}

fn cover(t: Snapped, plane: Plane, xy: vec2i, unclamped: f32) {
    let depth = min(unclamped, 1.0);
    let place = u32(xy.y) * this_round.size.x + u32(xy.x);
    if !(depth > 0.0) {
        return;
    }
    if plane.cutout.applies {
        if !would_show(place, depth, t.rank) {
            return;
        }
        if is_cut_away(plane.cutout, barycentrics_at(plane.clip, vec2f(xy) + 0.5, vec2f(this_round.size))) {
            return;
        }
    }
    draw_pixel(place, depth, t.rank);
}

// For a triangle of under 128 pixels a side, whose products fit 32 bits.
fn fill_small(t: Snapped, plane: Plane, box: PixelBox) {
    let across = edges_across(t);
    let down = edges_down(t);
    let limits = edge_limits(across, down);
    let first = box.low * 256;
    var row = across * (first.y - vec3i(t.b.y, t.c.y, t.a.y)) - down * (first.x - vec3i(t.b.x, t.c.x, t.a.x));
    row -= limits;
    var edges = row;
    var xy = box.low;
    // One loop, so that threads with boxes of different shapes stay in step.
    while xy.y <= box.high.y {
        if (edges.x | edges.y | edges.z) >= 0 {
            cover(t, plane, xy, plane.least + dot(vec3f(edges + limits), plane.rises));
        }
        xy.x++;
        edges -= down * 256;
        if xy.x > box.high.x {
            xy = vec2i(box.low.x, xy.y + 1);
            row += across * 256;
            edges = row;
        }
    }
}

// The pixels of a row, counted from the box's left, at which `edge - fall * pixel` is not negative.
// A float finds the crossing to well within a pixel, and a whole number then settles it.
fn span_inside(edge: i64, fall: i32, width: i32) -> vec2i {
    var crossing = select(-1.0, f32(width), edge >= 0li);
    if fall != 0 {
        crossing = clamp(f32(edge) / (256.0 * f32(fall)), -1.0, f32(width));
    }
    let nearest = i32(round(crossing));
    let outside = i32(edge < i64(fall) * i64(256 * nearest));
    return select(vec2i(nearest + outside, width - 1), vec2i(0, nearest - outside), fall >= 0);
}

// For a triangle of any size. A team of threads shares the box's rows, and the span of each.
fn fill_large(t: Snapped, plane: Plane, box: PixelBox, member: vec2i, team: vec2i) {
    let down = edges_down(t);
    let limits = vec3<i64>(edge_limits(edges_across(t), down));
    let width = box.high.x - box.low.x + 1;
    let slope = -256.0 * dot(vec3f(down), plane.rises);
    for (var y = box.low.y + member.y; y <= box.high.y; y += team.y) {
        let left = vec2i(box.low.x, y) * 256;
        let edges = vec3(wide_cross(t.c - t.b, left - t.b), wide_cross(t.a - t.c, left - t.c), wide_cross(t.b - t.a, left - t.a));
        let a = span_inside(edges.x - limits.x, down.x, width);
        let b = span_inside(edges.y - limits.y, down.y, width);
        let c = span_inside(edges.z - limits.z, down.z, width);
        let first = max(max(a.x, b.x), max(c.x, 0));
        let last = min(min(a.y, b.y), min(c.y, width - 1));
        // Depth only rises from the span's far end, so nothing cancels.
        let far = select(last, first, slope >= 0.0);
        let far_depth = plane.least + dot(vec3f(edges - vec3<i64>(down) * i64(256 * far)), plane.rises);
        for (var x = first + member.x; x <= last; x += team.x) {
            cover(t, plane, vec2i(box.low.x + x, y), far_depth + slope * f32(x - far));
        }
    }
}
