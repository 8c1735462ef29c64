// Runs `shade` once for each block in the lists. Skipping pixels in place would save nothing,
// because a group of threads takes as long as its slowest.

const REPEATED = 0u; // the centres of blocks, each written to its whole block
const CENTRES = 1u;  // the same, kept for reconstruction
const CORNERS = 2u;
const EDGES = 3u;    // the pixels that reconstruction could not fill
const TURNS = 4u;    // another pixel of each block in each frame

override STAGE: u32 = REPEATED;
override KEEPS_EDGES: bool = false; // in `samples`, which is then the history

@group(1) @binding(0) var<storage> fine: RateList; // cells at full rate, or else single pixels
@group(1) @binding(1) var<storage> coarse: RateList;
@group(1) @binding(2) var samples: texture_storage_2d<rgba16float, write>;
@group(1) @binding(3) var output: texture_storage_2d<rgba16float, write>;

var<workgroup> rate_values: array<vec4f, RATE_GROUP>;
var<workgroup> rate_whole_cells: array<vec2u, RATE_GROUP / RATE_PACKET>; // a packet's origin

fn rate_listed_block(thread: u32) -> RateBlock {
    if STAGE == EDGES {
        if thread < min(fine.count, arrayLength(&fine.items)) {
            let item = fine.items[thread];
            return RateBlock(vec2u(item & 0xffffu, item >> 16u), vec2u(0u));
        }
    } else if thread / RATE_CELL_PIXELS < fine.count {
        return rate_block(fine.items[thread / RATE_CELL_PIXELS], thread % RATE_CELL_PIXELS);
    } else if thread < fine.threads {
        let packet = (thread - fine.count * RATE_CELL_PIXELS) / RATE_PACKET;
        return rate_block(coarse.items[packet], thread % RATE_PACKET);
    }
    return rate_no_block(thread);
}

// At 4x4 a packet is a whole cell, which the group fills at once, in whole cache lines.
fn rate_repeat(block: RateBlock, lane: u32, size: vec2u) {
    let is_cell = all(block.rate == RATE_COARSEST);
    if lane % RATE_PACKET == 0u {
        rate_whole_cells[lane / RATE_PACKET] = select(size, block.origin, is_cell);
    }
    workgroupBarrier();
    let within = vec2u(lane % RATE_CELL, lane / RATE_CELL);
    let owner = within.x / 4u + within.y / 4u * 2u;
    for (var packet = 0u; packet < RATE_GROUP / RATE_PACKET; packet++) {
        let xy = rate_whole_cells[packet] + within;
        if all(xy < size) {
            textureStore(output, xy, rate_values[packet * RATE_PACKET + owner]);
        }
    }
    if is_cell {
        return;
    }
    for (var y = 0u; y < 1u << block.rate.y; y++) {
        for (var x = 0u; x < 1u << block.rate.x; x++) {
            let fill = rate_fill(block, lane, vec2u(x, y));
            if all(fill.xy < size) {
                textureStore(output, fill.xy, rate_values[fill.owner]);
            }
        }
    }
}

@compute @workgroup_size(RATE_GROUP)
fn compute_main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let size = textureDimensions(output);
    let block = rate_listed_block(rate_thread(group, lane));
    if all(block.origin < size) {
        grain_shift = block.rate;
        let at_corner = STAGE == CORNERS;
        var xy = rate_sample_of(block, size, at_corner);
        if STAGE == TURNS {
            xy = rate_turn_of(block, size);
            grain_shift = vec2u(0u); // so that a still picture becomes the baseline's
        }
        let value = shade(pixel_at(xy, size));
        if STAGE == TURNS {
            textureStore(samples, xy, value);
        } else if STAGE == REPEATED {
            rate_values[lane] = value;
        } else if all(block.rate == vec2u(0u)) {
            textureStore(output, block.origin, value);
            // Coarse cells above and to the left interpolate toward the first row and column.
            if KEEPS_EDGES || (at_corner && any(block.origin % RATE_CELL == vec2u(0u))) {
                textureStore(samples, block.origin, value);
            }
        } else {
            textureStore(samples, block.origin, value);
        }
    }
    if STAGE == REPEATED {
        rate_repeat(block, lane, size);
    }
}
