// For each column, row and slice, a bit for each light that reaches it. A thread tests 32 lights.
// A cluster's lights are then those of its three masks, so no light is tested against a cluster.
struct Header { grid: StoredGrid, span: vec2u }

@group(0) @binding(0) var<storage> lists: Header;
@group(0) @binding(1) var<storage> spheres: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> masks: array<array<u32, 4>>;

fn reaches_line(sphere: vec4f, face: Face, line: u32) -> bool {
    let grid = loaded(lists.grid);
    let counts = tile_counts(grid);
    let depth = dot(sphere.xyz, face.forward);
    if sphere.w <= 0.0 || (!face.orthographic && depth < -sphere.w) {
        return sphere.w < 0.0;
    }
    if line < counts.x {
        let sides = vec2f(vec2u(line, line + 1u)) / grid.tiles.x;
        return reaches_between(sphere, face.u, face.w, sides.x, sides.y);
    }
    let row = line - counts.x;
    if row < counts.y {
        let sides = vec2f(vec2u(row, row + 1u)) / grid.tiles.y;
        return reaches_between(sphere, face.v, face.w, sides.x, sides.y);
    }
    let slice = row - counts.y;
    return slice_at(grid, lists.span, face, depth - sphere.w) <= slice
        && slice <= slice_at(grid, lists.span, face, depth + sphere.w);
}

@compute @workgroup_size(4, 16)
fn sort(@builtin(global_invocation_id) thread: vec3u) {
    let grid = loaded(lists.grid);
    let counts = tile_counts(grid);
    if thread.y >= counts.x + counts.y + grid.slices {
        return;
    }
    let face = face_of(grid, thread.z);
    let first = thread.x * 32u;
    var word = 0u;
    for (var index = first; index < min(first + 32u, arrayLength(&spheres)); index++) {
        word |= u32(reaches_line(spheres[index], face, thread.y)) << (index - first);
    }
    masks[first_mask(grid, thread.z, thread.y) + thread.x / 4u][thread.x % 4u] = word;
}
