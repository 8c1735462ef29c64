// Totals of the difference between two pictures of one size. Each thread takes one square cell.

@group(0) @binding(0) var reference: texture_2d<f32>;
@group(0) @binding(1) var picture: texture_2d<f32>;
@group(0) @binding(2) var linear_color: texture_2d<f32>;
@group(0) @binding(3) var<storage, read_write> cells: array<Totals>;

// By its bits, since a compiler may assume that x == x.
fn is_finite(color: vec4f) -> bool {
    let exponent = vec4u(0x7f800000u);
    return all((bitcast<vec4u>(color) & exponent) != exponent);
}

fn mixed(checksum: u32, color: vec4f) -> u32 {
    let product = (checksum ^ pack4x8unorm(color)) * 0x9e3779b1u;
    return product ^ (product >> 15u);
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) cell: vec3u) {
    let size = textureDimensions(picture);
    let start = cell.xy * CELL;
    if any(start >= size) {
        return;
    }
    let end = min(start + CELL, size);
    var totals: Totals;
    for (var y = start.y; y < end.y; y++) {
        for (var x = start.x; x < end.x; x++) {
            let expected = textureLoad(reference, vec2u(x, y), 0);
            let found = textureLoad(picture, vec2u(x, y), 0);
            let apart = vec4u(abs(found - expected) * 255.0 + 0.5);
            let largest = max(max(apart.r, apart.g), max(apart.b, apart.a));
            totals.largest = max(totals.largest, largest);
            totals.absolute += largest;
            totals.squares += max(dot(apart.rgb, apart.rgb), 3u * apart.a * apart.a);
            totals.differing += min(largest, 1u);
            totals.differing_alpha += min(apart.a, 1u);
            totals.checksum = mixed(mixed(totals.checksum, expected), found);
        }
    }
    // The linear colour can have a size of its own.
    let linear_size = textureDimensions(linear_color);
    let linear_start = start * linear_size / size;
    let linear_end = end * linear_size / size;
    for (var y = linear_start.y; y < linear_end.y; y++) {
        for (var x = linear_start.x; x < linear_end.x; x++) {
            totals.non_finite += u32(!is_finite(textureLoad(linear_color, vec2u(x, y), 0)));
        }
    }
    cells[cell_index(cell.xy, size)] = totals;
}
