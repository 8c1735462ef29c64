// For each channel and each of the reference's levels: how many pixels have it, and the sum of the
// picture's levels there. Each thread takes one pixel of a grid.

struct Level {
    count: atomic<u32>,
    sum: atomic<u32>,
}

@group(0) @binding(0) var reference: texture_2d<f32>;
@group(0) @binding(1) var picture: texture_2d<f32>;
@group(0) @binding(2) var<storage, read_write> histogram: array<array<Level, 256>, 4>;
@group(0) @binding(3) var<storage> stride: u32;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) thread: vec3u) {
    let pixel = thread.xy * stride;
    if any(pixel >= textureDimensions(picture)) {
        return;
    }
    let expected = vec4u(textureLoad(reference, pixel, 0) * 255.0 + 0.5);
    let found = vec4u(textureLoad(picture, pixel, 0) * 255.0 + 0.5);
    for (var channel = 0; channel < 4; channel++) {
        atomicAdd(&histogram[channel][expected[channel]].count, 1u);
        atomicAdd(&histogram[channel][expected[channel]].sum, found[channel]);
    }
}
