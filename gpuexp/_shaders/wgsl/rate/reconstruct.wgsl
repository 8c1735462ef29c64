// Fills the coarse blocks from their samples, never across a depth edge. One thread a block.
// A pixel with no sample on its own surface goes on a list, to be shaded by itself.
#import pixel/pixel
#import rate/lists
#import read/depth

override SMOOTH: bool = true;

// How far a pixel may lie, as a share of its distance, from the plane through the samples, and
// else from a sample, for them to count as one surface.
const OFF_PLANE = 0.02;
const OFF_SAMPLE = 0.06;

@group(1) var<storage> coarse: RateList;
@group(1) var cell_rates: texture_2d<u32>;
@group(1) var samples: texture_2d<f32>;
@group(1) var<storage, read_write> edges: RateGrowingList;
@group(1) var<storage, read_write> shaded: atomic<u32>;
@group(1) var output: texture_storage_2d<rgba16float, write>;

// A measure of depth that changes evenly across a plane, and the size that differences in it are
// a share of. The background is like nothing else.
fn nearness(xy: vec2u, size: vec2u) -> vec2f {
    let depth = stored_depth(pixel_at(xy, size).uv);
    if depth == 0.0 {
        return vec2f(-1e30, 1e30);
    }
    if view.orthographic == 1u {
        return vec2f(view.view_from_clip[2].z * depth, 2.0 * abs(view.view_from_clip[1].y));
    }
    return vec2f(view.view_from_clip[2].w * depth + view.view_from_clip[3].w);
}

// The nearest sample at or before this pixel. It may be in a cell with another rate.
fn sample_toward(corner: vec2u, size: vec2u) -> vec2u {
    let xy = min(corner, size - 1u);
    let rate = rate_unpack(textureLoad(cell_rates, xy / RATE_CELL, 0).x);
    return (xy >> rate) << rate;
}

// `missing` has a bit for each pixel of the block, four to a row.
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
        edges.items[place] = (origin.x + bit % 4u) | ((origin.y + bit / 4u) << 16u);
        rest &= rest - 1u;
    }
}

@compute @workgroup_size(64)
fn compute_main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let thread = rate_thread(group, lane);
    if thread / RATE_PACKET >= coarse.count {
        return;
    }
    let size = textureDimensions(output);
    let block = rate_block(coarse.items[thread / RATE_PACKET], thread % RATE_PACKET);
    if any(block.origin >= size) {
        return;
    }
    let side = vec2u(1u) << block.rate;
    let own = textureLoad(samples, block.origin, 0);
    var values = mat4x4f(own, own, own, own);
    var depths = vec4f(nearness(rate_sample_of(block, size, SMOOTH), size).x);
    if SMOOTH {
        let right = sample_toward(block.origin + vec2u(side.x, 0u), size);
        let below = sample_toward(block.origin + vec2u(0u, side.y), size);
        let across = sample_toward(block.origin + side, size);
        values[1] = textureLoad(samples, right, 0);
        values[2] = textureLoad(samples, below, 0);
        values[3] = textureLoad(samples, across, 0);
        depths.y = nearness(right, size).x;
        depths.z = nearness(below, size).x;
        depths.w = nearness(across, size).x;
    }

    let extent = min(side, size - block.origin);
    var missing = 0u;
    for (var y = 0u; y < extent.y; y++) {
        for (var x = 0u; x < extent.x; x++) {
            let xy = block.origin + vec2u(x, y);
            let depth = nearness(xy, size);
            let t = vec2f(vec2u(x, y)) / vec2f(side);
            var weights = vec4f(1.0 - t.x, t.x, 1.0 - t.x, t.x) * vec4f(1.0 - t.yy, t.yy);
            if abs(dot(weights, depths) - depth.x) > OFF_PLANE * depth.y {
                let similar = abs(depths - depth.x) <= vec4f(OFF_SAMPLE * depth.y);
                if any(similar) {
                    weights = select(vec4f(0.0), weights + 0.01, similar);
                    weights /= dot(weights, vec4f(1.0));
                } else {
                    missing |= 1u << (y * 4u + x);
                }
            }
            textureStore(output, xy, values * weights);
        }
    }
    if missing != 0u {
        list_edges(block.origin, missing);
    }
}
