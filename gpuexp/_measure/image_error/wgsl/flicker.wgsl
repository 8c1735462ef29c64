// How far a picture's change between two frames is from the reference's, in levels of 255: with
// the reference as it is (x), and with the picture's tint (y). Then how far the first frame
// itself is from the reference's, in the same two ways (z, w). Each thread takes one square cell.

@group(0) @binding(0) var reference_before: texture_2d<f32>;
@group(0) @binding(1) var picture_before: texture_2d<f32>;
@group(0) @binding(2) var reference_after: texture_2d<f32>;
@group(0) @binding(3) var picture_after: texture_2d<f32>;
@group(0) @binding(4) var curve: texture_2d<f32>;  // levels across, and channels down
@group(0) @binding(5) var<storage, read_write> cells: array<vec4u>;
@group(0) @binding(6) var map: texture_storage_2d<rgba8unorm, write>;

fn levels(picture: texture_2d<f32>, pixel: vec2u) -> vec4i {
    return vec4i(textureLoad(picture, pixel, 0) * 255.0 + 0.5);
}

// Where the reference is clipped and `moves`, a darker picture may show any light beyond white.
fn tinted(color: vec4i, found: vec4i, moves: bool) -> vec4f {
    var least: vec4f;
    for (var channel = 0; channel < 4; channel++) {
        least[channel] = textureLoad(curve, vec2i(color[channel], channel), 0).x;
    }
    let is_clipped = select(vec4i(0), vec4i(color.rgb, 0), moves) == vec4i(255);
    return select(least, max(least, vec4f(found)), is_clipped);
}

// Rounding to 8 bits alone can put two equal changes one level apart.
fn departure(change: vec4i, expected: vec4i) -> u32 {
    let apart = abs(change - expected);
    return u32(clamp(max(max(apart.r, apart.g), max(apart.b, apart.a)) - 1, 0, 255));
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) cell: vec3u) {
    let size = textureDimensions(map);
    let start = cell.xy * CELL;
    if any(start >= size) {
        return;
    }
    let end = min(start + CELL, size);
    var total = vec4u(0);
    for (var y = start.y; y < end.y; y++) {
        for (var x = start.x; x < end.x; x++) {
            let pixel = vec2u(x, y);
            let before = levels(reference_before, pixel);
            let after = levels(reference_after, pixel);
            let was = levels(picture_before, pixel);
            let now = levels(picture_after, pixel);
            let moves = any(before != after);
            let tinted_change = tinted(after, now, moves) - tinted(before, was, moves);
            let both = vec2u(
                departure(now - was, after - before),
                departure(now - was, vec4i(round(tinted_change))),
            );
            let first = vec4i(round(tinted(before, was, true)));
            total += vec4u(both, departure(was, before), departure(was, first));
            textureStore(map, pixel, vec4f(vec2f(both) / 255.0, 0.0, 0.0));
        }
    }
    cells[cell_index(cell.xy, size)] = total;
}
