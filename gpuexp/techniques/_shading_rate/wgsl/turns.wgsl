// As a uniform, this crashes Mesa 22's lavapipe in the fog's shader.
@group(0) @binding(4) var<storage> frame: FrameInfo;

// Which pixel of a 4x4 block has its turn. Each has one in 16 frames, and each of a 2x2 block in 4.
fn rate_turn() -> vec2u {
    let steps = vec2u(frame.index, frame.index + frame.index / 4u);
    let x = (steps ^ (steps >> vec2u(1u))) & vec2u(1u);
    let y = steps & vec2u(1u);
    return vec2u(x.x + 2u * x.y, y.x + 2u * y.y);
}

fn rate_turn_of(block: RateBlock, size: vec2u) -> vec2u {
    return min(block.origin + (rate_turn() & ((vec2u(1u) << block.rate) - 1u)), size - 1u);
}
