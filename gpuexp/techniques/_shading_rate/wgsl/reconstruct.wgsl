// Fills the coarse blocks from their samples, never across a depth edge. One thread a block.
// A pixel with no sample on its own surface goes on a list, to be shaded by itself.

override SMOOTH: bool = true;
override SHARP_BACKGROUND: bool = false; // whether its pixels are all shaded by themselves
override SCALED: bool = false; // whether the pass differs in size from the depth buffer
// Whether a packet's threads fill its blocks together, through workgroup memory: see `rate_fill`.
// A CPU reads such memory a lane at a time, and does better when each thread fills its own block.
override TOGETHER: bool = true;
const SPACING = 1u + u32(TOGETHER); // between the pixels that one thread fills

// How far a pixel may lie, as a share of its distance, from the plane through the samples, and
// else from a sample, for them to count as one surface.
const OFF_PLANE = 0.02;
const OFF_SAMPLE = 0.06;

@group(1) @binding(0) var depth: texture_depth_2d;
@group(1) @binding(1) var<storage> coarse: RateList;
@group(1) @binding(2) var cell_rates: texture_2d<u32>;
@group(1) @binding(3) var samples: texture_2d<f32>;
@group(1) @binding(4) var<storage, read_write> edges: RateGrowingList;
@group(1) @binding(5) var<storage, read_write> shaded: atomic<u32>;
@group(1) @binding(6) var output: texture_storage_2d<rgba16float, write>;

fn depth_at(xy: vec2u, size: vec2u) -> f32 {
    if SCALED {
        return textureLoad(depth, texel_at(pixel_at(xy, size).uv, textureDimensions(depth)), 0);
    }
    return textureLoad(depth, xy, 0);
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

// The nearest sample at or before this pixel. It may be in a cell with another rate.
fn sample_toward(corner: vec2u, size: vec2u) -> vec2u {
    let xy = min(corner, size - 1u);
    let rate = rate_unpack(textureLoad(cell_rates, xy / RATE_CELL, 0).x);
    return (xy >> rate) << rate;
}

// The samples at a block's corners, in reading order.
struct Corners {
    values: mat4x4f,
    nearness: vec4f,
}

var<workgroup> group_corners: array<Corners, RATE_GROUP>;

fn corners_of(block: RateBlock, size: vec2u) -> Corners {
    let own = textureLoad(samples, block.origin, 0);
    let here = depth_at(rate_sample_of(block, size, SMOOTH), size);
    if !SMOOTH {
        return Corners(mat4x4f(own, own, own, own), nearness(vec4f(here)));
    }
    let side = vec2u(1u) << block.rate;
    let right = sample_toward(block.origin + vec2u(side.x, 0u), size);
    let below = sample_toward(block.origin + vec2u(0u, side.y), size);
    let across = sample_toward(block.origin + side, size);
    return Corners(
        mat4x4f(
            own,
            textureLoad(samples, right, 0),
            textureLoad(samples, below, 0),
            textureLoad(samples, across, 0),
        ),
        nearness(vec4f(here, depth_at(right, size), depth_at(below, size), depth_at(across, size))),
    );
}

// Interpolates the pixel at `t` in its block. False if no sample lies on its surface.
fn interpolate(xy: vec2u, near: f32, t: vec2f, corners: Corners) -> bool {
    var weights = vec4f(1.0 - t.x, t.x, 1.0 - t.x, t.x) * vec4f(1.0 - t.yy, t.yy);
    var found = abs(dot(weights, corners.nearness) - near) <= OFF_PLANE * scale_of(near);
    if !found {
        let similar = abs(corners.nearness - near) <= vec4f(OFF_SAMPLE * scale_of(near));
        found = any(similar);
        if found {
            weights = select(vec4f(0.0), weights + 0.01, similar);
            weights /= dot(weights, vec4f(1.0));
        }
    }
    textureStore(output, xy, corners.values * weights);
    return found && !(SHARP_BACKGROUND && near <= -1e30);
}

// `missing` has a bit for each of a thread's pixels from `origin` on, four to a row.
fn list_edges(origin: vec2u, missing: u32) {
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
        edges.items[place] = (origin.x + bit % 4u * SPACING) | ((origin.y + bit / 4u * SPACING) << 16u);
        rest &= rest - 1u;
    }
}

fn fill_at(block: RateBlock, lane: u32, step: vec2u) -> RateFill {
    if TOGETHER {
        return rate_fill(block, lane, step);
    }
    return RateFill(block.origin + step, lane);
}

@compute @workgroup_size(RATE_GROUP)
fn compute_main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let size = textureDimensions(output);
    let packet = rate_thread(group, lane) / RATE_PACKET;
    var block = rate_no_block(lane);
    if packet < coarse.count {
        block = rate_block(coarse.items[packet], lane % RATE_PACKET);
    }
    var corners: Corners;
    if all(block.origin < size) {
        corners = corners_of(block, size);
    }
    if TOGETHER {
        group_corners[lane] = corners;
        workgroupBarrier();
    }

    let side = vec2u(1u) << block.rate;
    let pace = 1.0 / vec2f(side);
    var missing = 0u;
    for (var y = 0u; y < side.y; y++) {
        for (var x = 0u; x < side.x; x++) {
            let fill = fill_at(block, lane, vec2u(x, y));
            if all(fill.xy < size) {
                let near = nearness(vec4f(depth_at(fill.xy, size))).x;
                let t = vec2f(fill.xy & (side - 1u)) * pace;
                if TOGETHER {
                    corners = group_corners[fill.owner];
                }
                let found = interpolate(fill.xy, near, t, corners);
                missing |= u32(!found) << (y * 4u + x);
            }
        }
    }
    if missing != 0u {
        list_edges(fill_at(block, lane, vec2u(0u)).xy, missing);
    }
}
