// Runs `shade` once for each block in the lists. Skipping pixels in place would save nothing,
// because a group of threads takes as long as its slowest.
#import enum/RateStage
#import pixel/pixel
#import rate/lists

override RATE_STAGE: u32 = 0;

@group(1) var<storage> rate_fine: RateList; // cells at full rate, or else single pixels
@group(1) var<storage> rate_coarse: RateList;
@group(1) var rate_samples: texture_storage_2d<rgba16float, write>;
@group(1) var output: texture_storage_2d<rgba16float, write>;

// Past the end of the lists, a block outside any picture.
fn rate_listed_block(thread: u32) -> RateBlock {
    if RATE_STAGE == RATE_STAGE_EDGES {
        if thread < min(rate_fine.count, arrayLength(&rate_fine.items)) {
            let item = rate_fine.items[thread];
            return RateBlock(vec2u(item & 0xffffu, item >> 16u), vec2u(0u));
        }
    } else if thread / RATE_GROUP < rate_fine.count {
        return rate_block(rate_fine.items[thread / RATE_GROUP] & 0xffffffu, thread % RATE_GROUP);
    } else if thread < rate_fine.threads {
        let packet = (thread - rate_fine.count * RATE_GROUP) / RATE_PACKET;
        return rate_block(rate_coarse.items[packet], thread % RATE_PACKET);
    }
    return RateBlock(vec2u(0xffffu), vec2u(0u));
}

fn rate_repeat(block: RateBlock, size: vec2u, value: vec4f) {
    let end = min(block.origin + (vec2u(1u) << block.rate), size);
    for (var y = block.origin.y; y < end.y; y++) {
        for (var x = block.origin.x; x < end.x; x++) {
            textureStore(output, vec2u(x, y), value);
        }
    }
}

@compute @workgroup_size(64)
fn compute_main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let size = textureDimensions(output);
    let block = rate_listed_block(rate_thread(group, lane));
    if any(block.origin >= size) {
        return;
    }
    grain_shift = block.rate;
    let at_corner = RATE_STAGE == RATE_STAGE_CORNERS;
    let value = shade(pixel_at(rate_sample_of(block, size, at_corner), size));
    if all(block.rate == vec2u(0u)) {
        textureStore(output, block.origin, value);
        // Coarse cells above and to the left interpolate toward this one's first row and column.
        if at_corner && any(block.origin % RATE_CELL == vec2u(0u)) {
            textureStore(rate_samples, block.origin, value);
        }
    } else if RATE_STAGE == RATE_STAGE_REPEATED {
        rate_repeat(block, size, value);
    } else {
        textureStore(rate_samples, block.origin, value);
    }
}
