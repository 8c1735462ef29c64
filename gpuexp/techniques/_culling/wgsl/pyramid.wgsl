// A texel of level n holds the farthest depth of 2^n by 2^n pixels. Sizes round up, which a
// texture's mips do not, so a pixel's texel is always its own place shifted right, at any size.
struct Pyramid {
    clip_from_relative: mat4x4f, // of the view whose depth it holds; zeros until there is one
    size: vec4f,              // its width and height in pixels, and the last level
    depths: array<f32>,       // from level 1 up; then each object's nearest in the last frame
}

fn level_size(size: vec2u, level: u32) -> vec2u {
    return ((size - 1u) >> vec2u(level)) + 1u;
}

fn level_start(size: vec2u, level: u32) -> u32 {
    var start = 0u;
    for (var finer = 1u; finer < level; finer++) {
        let sides = level_size(size, finer);
        start += sides.x * sides.y;
    }
    return start;
}
