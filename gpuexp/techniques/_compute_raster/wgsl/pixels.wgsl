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

fn cover(t: Snapped, plane: Plane, xy: vec2i, edges: vec3f) {
    let depth = min(plane.least + dot(edges, plane.rises), 1.0);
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
            cover(t, plane, xy, vec3f(edges + limits));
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

// Covers every `stride`th pixel of the box, for a triangle of any size.
fn fill_large(t: Snapped, plane: Plane, box: PixelBox, stride: vec2i) {
    let across = edges_across(t);
    let down = edges_down(t);
    let limits = vec3<i64>(edge_limits(across, down));
    let first = box.low * 256;
    var row = vec3(wide_cross(t.c - t.b, first - t.b), wide_cross(t.a - t.c, first - t.c), wide_cross(t.b - t.a, first - t.a));
    let sides = (box.high - box.low) * 256;
    let most = row + vec3<i64>(max(across, vec3i())) * i64(sides.y) - vec3<i64>(min(down, vec3i())) * i64(sides.x);
    if any(sides < vec2i()) || (most.x | most.y | most.z) < 0li {
        return;
    }
    let per_x = vec3<i64>(down) * i64(256 * stride.x);
    let per_y = vec3<i64>(across) * i64(256 * stride.y);
    row -= limits;
    var edges = row;
    var xy = box.low;
    while xy.y <= box.high.y {
        if (edges.x | edges.y | edges.z) >= 0li {
            cover(t, plane, xy, vec3f(edges + limits));
        }
        xy.x += stride.x;
        edges -= per_x;
        if xy.x > box.high.x {
            xy = vec2i(box.low.x, xy.y + stride.y);
            row += per_y;
            edges = row;
        }
    }
}

fn tiles_of(box: PixelBox, bits: u32) -> vec2u {
    return (vec2u(box.high - box.low) >> vec2u(bits)) + 1u;
}
