struct Pixel {
    xy: vec2u,
    uv: vec2f,   // of its centre; (0, 0) is the top left
    size: vec2f, // of the pass's output
}

fn pixel_at(xy: vec2u, size: vec2u) -> Pixel {
    return Pixel(xy, (vec2f(xy) + 0.5) / vec2f(size), vec2f(size));
}

// At a coarse rate the noise steps once a block: every fourth pixel of it would form stripes.
var<private> grain_shift: vec2u;

// Jimenez's interleaved gradient noise: it turns banding into an even, fine grain.
fn grain(xy: vec2u) -> f32 {
    return fract(52.9829189 * fract(dot(vec2f(xy >> grain_shift), vec2f(0.06711056, 0.00583715))));
}
