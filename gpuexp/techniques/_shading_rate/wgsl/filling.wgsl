// What both ways of filling the blocks need: which samples lie on a pixel's own surface.

override SHARP_BACKGROUND: bool = false; // whether its pixels are all shaded by themselves
override SCALED: bool = false; // whether the pass differs in size from the depth buffer

// How far a pixel may lie, as a share of its distance, from the plane through the samples, and
// else from a sample, for them to count as one surface.
const OFF_PLANE = 0.02;
const OFF_SAMPLE = 0.06;

@group(1) @binding(0) var depth: texture_2d<f32>;
@group(1) @binding(2) var cell_rates: texture_2d<u32>;
@group(1) @binding(3) var samples: texture_2d<f32>;
@group(1) @binding(4) var<storage, read_write> edges: RateGrowingList;
@group(1) @binding(5) var<storage, read_write> shaded: atomic<u32>;
@group(1) @binding(6) var output: texture_storage_2d<rgba16float, write>;

fn depth_at(xy: vec2u, size: vec2u) -> f32 {
    if SCALED {
        return textureLoad(depth, texel_at(pixel_at(xy, size).uv, textureDimensions(depth)), 0).x;
    }
    return textureLoad(depth, xy, 0).x;
}

// A measure of depth that changes evenly across a plane. The background is like nothing else.
fn nearness(depths: vec4f) -> vec4f {
    let unproject = view.view_from_clip;
    let perspective = vec2f(unproject[2].w, unproject[3].w);
    let line = select(perspective, vec2f(unproject[2].z, 0.0), view.orthographic == 1u);
    return select(depths * line.x + line.y, vec4f(-1e30), depths == vec4f(0.0));
}

// What differences in nearness are a share of. With no perspective, that is the view's height.
fn scale_of(near: f32) -> f32 {
    let is_flat = view.orthographic == 1u && near > -1e30;
    return abs(select(near, 2.0 * view.view_from_clip[1].y, is_flat));
}

fn rate_of_cell(xy: vec2u) -> vec2u {
    return rate_unpack(textureLoad(cell_rates, xy / RATE_CELL, 0).x);
}

// The samples at a block's corners, in reading order.
struct Corners {
    values: mat4x4f,
    nearness: vec4f,
}

fn corners_at(a: vec2u, b: vec2u, c: vec2u, d: vec2u, size: vec2u) -> Corners {
    return Corners(
        mat4x4f(
            textureLoad(samples, a, 0),
            textureLoad(samples, b, 0),
            textureLoad(samples, c, 0),
            textureLoad(samples, d, 0),
        ),
        nearness(vec4f(depth_at(a, size), depth_at(b, size), depth_at(c, size), depth_at(d, size))),
    );
}

struct Weights {
    shares: vec4f,
    similar: vec4f, // 1 for a corner that lies on the pixel's surface
    found: bool,    // whether it need not be shaded by itself
}

// For the pixel at `t` between the corners.
fn weights_at(near: f32, t: vec2f, corners: Corners) -> Weights {
    var shares = vec4f(1.0 - t.x, t.x, 1.0 - t.x, t.x) * vec4f(1.0 - t.yy, t.yy);
    var similar = vec4(true);
    if abs(dot(shares, corners.nearness) - near) > OFF_PLANE * scale_of(near) {
        similar = abs(corners.nearness - near) <= vec4f(OFF_SAMPLE * scale_of(near));
        if any(similar) {
            shares = select(vec4f(0.0), shares + 0.01, similar);
            shares /= dot(shares, vec4f(1.0));
        }
    }
    return Weights(shares, vec4f(similar), any(similar) && !(SHARP_BACKGROUND && near <= -1e30));
}

// `missing` has a bit for each of a thread's pixels from `origin` on, four to a row.
fn list_edges(origin: vec2u, missing: u32, spacing: u32) {
    let count = countOneBits(missing);
    var place = atomicAdd(&edges.count, count);
    let end = min(place + count, arrayLength(&edges.items));
    if place >= end {
        return;
    }
    atomicAdd(&shaded, end - place);
    let groups = rate_groups(end);
    if any(groups != rate_groups(place)) {
        atomicMax(&edges.groups[0], groups.x);
        atomicMax(&edges.groups[1], groups.y);
        atomicStore(&edges.groups[2], 1u);
    }
    for (var rest = missing; place < end; place++) {
        let bit = firstTrailingBit(rest);
        let xy = origin + vec2u(bit % 4u, bit / 4u) * spacing;
        edges.items[place] = xy.x | (xy.y << 16u);
        rest &= rest - 1u;
    }
}
