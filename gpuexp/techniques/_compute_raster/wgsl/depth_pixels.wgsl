// A pixel holds only its depth, whose bits are in the same order as it is.
@group(0) @binding(20) var<storage, read_write> pixels: array<atomic<u32>>;

fn draw_pixel(place: u32, depth: f32, rank: vec2u) {
    atomicMax(&pixels[place], bitcast<u32>(depth));
}

fn would_show(place: u32, depth: f32, rank: vec2u) -> bool {
    return bitcast<u32>(depth) > atomicLoad(&pixels[place]);
}

fn clear_pixel(place: u32) {
    atomicStore(&pixels[place], 0u);
}

fn pixel_depth(place: u32) -> f32 {
    return bitcast<f32>(atomicLoad(&pixels[place]));
}
