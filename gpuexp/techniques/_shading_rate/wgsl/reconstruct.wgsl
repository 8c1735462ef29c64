// Fills the coarse blocks from their samples, never across a depth edge. One thread a block.
// A pixel with no sample on its own surface goes on a list, to be shaded by itself.

override SMOOTH: bool = true;
// Whether a packet's threads fill its blocks together, through workgroup memory: see `rate_fill`.
// A CPU reads such memory a lane at a time, and does better when each thread fills its own block.
override TOGETHER: bool = true;
const SPACING = 1u + u32(TOGETHER); // between the pixels that one thread fills

@group(1) @binding(1) var<storage> coarse: RateList;

// The nearest sample at or before this pixel. It may be in a cell with another rate.
fn sample_toward(corner: vec2u, size: vec2u) -> vec2u {
    let xy = min(corner, size - 1u);
    let rate = rate_of_cell(xy);
    return (xy >> rate) << rate;
}

var<workgroup> group_corners: array<Corners, RATE_GROUP>;

fn corners_of(block: RateBlock, size: vec2u) -> Corners {
    if !SMOOTH {
        let own = textureLoad(samples, block.origin, 0);
        let here = depth_at(rate_sample_of(block, size, false), size);
        return Corners(mat4x4f(own, own, own, own), nearness(vec4f(here)));
    }
    let side = vec2u(1u) << block.rate;
    let right = sample_toward(block.origin + vec2u(side.x, 0u), size);
    let below = sample_toward(block.origin + vec2u(0u, side.y), size);
    let across = sample_toward(block.origin + side, size);
    return corners_at(block.origin, right, below, across, size);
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
                let weights = weights_at(near, t, corners);
                textureStore(output, fill.xy, corners.values * weights.shares);
                missing |= u32(!weights.found) << (y * 4u + x);
            }
        }
    }
    if missing != 0u {
        list_edges(fill_at(block, lane, vec2u(0u)).xy, missing, SPACING);
    }
}
