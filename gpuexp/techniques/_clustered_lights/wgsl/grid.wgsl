// The grid of clusters. One buffer holds all that a look-up needs, since a blended pass has only one
// binding to spare: a header, then a range of slots for each cluster, then the slots.
struct Grid {
    eye: vec3f,    // of a probe, in the world
    slices: u32,
    tiles: vec2f,  // across and down; the last of each may be a part of one
    longest: u32,  // a list of more lights than this is not stored
    blocks: u32,   // of 128 lights
}

// The buffer holds whole numbers alone.
alias StoredGrid = array<vec4u, 2>;

fn stored(grid: Grid) -> StoredGrid {
    let sizes = vec4u(bitcast<vec2u>(grid.tiles), grid.longest, grid.blocks);
    return array(vec4u(bitcast<vec3u>(grid.eye), grid.slices), sizes);
}

fn loaded(words: StoredGrid) -> Grid {
    let tiles = bitcast<vec2f>(words[1].xy);
    return Grid(bitcast<vec3f>(words[0].xyz), words[0].w, tiles, words[1].z, words[1].w);
}

// One frustum. The vectors are linear functions of (position - eye, 1), and a point is seen at the
// uv (u, v) / w. Its eye, and the positions, are relative to `view.origin`.
struct Face {
    eye: vec3f,
    u: vec4f,
    v: vec4f,
    w: vec4f,
    forward: vec3f,
    orthographic: bool,
}

// In a slot's number, this says that the rest is the light's own index.
const UNLISTED = 0x80000000u;

fn tile_counts(grid: Grid) -> vec2u {
    return vec2u(ceil(grid.tiles));
}

// The slice after the last stands for the whole tile.
fn cluster_index(grid: Grid, face: u32, tile: vec2u, slice: u32) -> u32 {
    let counts = tile_counts(grid);
    return ((face * counts.y + tile.y) * counts.x + tile.x) * (grid.slices + 1u) + slice;
}

// Each face has a mask for each column, then each row, then each slice.
fn first_mask(grid: Grid, face: u32, line: u32) -> u32 {
    let counts = tile_counts(grid);
    return (face * (counts.x + counts.y + grid.slices) + line) * grid.blocks;
}

// Slices are even in this measure.
fn slicing_depth(face: Face, depth: f32) -> f32 {
    return select(log2(max(depth, 1e-30)), depth, face.orthographic);
}

// Whole numbers in the order of the floats, for atomics.
fn ordered_bits(value: f32) -> u32 {
    let bits = bitcast<u32>(value);
    return select(~bits, bits | 0x80000000u, bits < 0x80000000u);
}

fn ordered_value(bits: u32) -> f32 {
    return bitcast<f32>(select(~bits, bits & 0x7fffffffu, bits >= 0x80000000u));
}

// `span` holds the greatest of -depth and of depth among the lights. The outer slices have no end.
fn slice_at(grid: Grid, span: vec2u, face: Face, depth: f32) -> u32 {
    if span.x == 0u {
        return 0u;
    }
    let near = -ordered_value(span.x);
    let share = (slicing_depth(face, depth) - near) / max(ordered_value(span.y) - near, 1e-6);
    return min(u32(saturate(share) * f32(grid.slices)), grid.slices - 1u);
}

// Whether a sphere, from the eye, reaches between two values of `across / w`.
fn reaches_between(sphere: vec4f, across: vec4f, w: vec4f, low: f32, high: f32) -> bool {
    let centre = vec4f(sphere.xyz, 1.0);
    let first = across - low * w;
    let last = high * w - across;
    return dot(first, centre) >= -sphere.w * length(first.xyz)
        && dot(last, centre) >= -sphere.w * length(last.xyz);
}
