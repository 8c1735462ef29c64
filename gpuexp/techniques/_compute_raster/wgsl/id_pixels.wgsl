// A pixel holds its depth above its triangle's rank, inverted, so that one maximum chooses both.
// A depth up to 1 has 30 bits. Only a view of over 2^33 triangles gives up some of those.
@group(0) @binding(20) var<storage, read_write> pixels: array<atomic<u64>>;

fn pixel_word(depth: f32, rank: vec2u) -> u64 {
    let below = ~((u64(rank.y) << 32u) | u64(rank.x)) & ((1lu << (33u + UNIT_BITS)) - 1lu);
    return (u64(bitcast<u32>(depth) >> (UNIT_BITS - 1u)) << (33u + UNIT_BITS)) | below;
}

fn draw_pixel(place: u32, depth: f32, rank: vec2u) {
    atomicMax(&pixels[place], pixel_word(depth, rank));
}

fn would_show(place: u32, depth: f32, rank: vec2u) -> bool {
    return pixel_word(depth, rank) > atomicLoad(&pixels[place]);
}

fn clear_pixel(place: u32) {
    atomicStore(&pixels[place], 0lu);
}

fn pixel_depth(place: u32) -> f32 {
    return bitcast<f32>(u32(atomicLoad(&pixels[place]) >> (33u + UNIT_BITS)) << (UNIT_BITS - 1u));
}
