// A thread for each cluster counts its lights, takes so many slots, and fills them. Lists are in the
// lights' own order, so a pixel's sum rounds as it does over all lights.
struct Lists { grid: StoredGrid, span: vec2u, taken: atomic<u32>, padding: u32, words: array<u32> }

@group(0) @binding(0) var<storage, read_write> lists: Lists;
@group(0) @binding(1) var<storage> masks: array<vec4u>;

// Neighbouring threads share a tile, so they read its two masks once and mostly stop there.
fn members(lines: vec3u, is_whole_tile: bool, block: u32) -> vec4u {
    let in_tile = masks[lines.x + block] & masks[lines.y + block];
    if is_whole_tile || all(in_tile == vec4u(0u)) {
        return in_tile;
    }
    return in_tile & masks[lines.z + block];
}

@compute @workgroup_size(64)
fn gather(@builtin(global_invocation_id) thread: vec3u) {
    let grid = loaded(lists.grid);
    let counts = tile_counts(grid);
    let in_row = thread.x / (grid.slices + 1u);
    let slice = thread.x % (grid.slices + 1u);
    if in_row >= counts.x {
        return;
    }
    let tile = vec2u(in_row, thread.y);
    let lines = vec3u(
        first_mask(grid, thread.z, tile.x),
        first_mask(grid, thread.z, counts.x + tile.y),
        first_mask(grid, thread.z, counts.x + counts.y + slice),
    );
    var count = 0u;
    for (var block = 0u; block < grid.blocks; block++) {
        count += dot(countOneBits(members(lines, slice == grid.slices, block)), vec4u(1u));
    }
    var first = 2u * cluster_index(grid, FACES, vec2u(0u), 0u);
    if count > 0u && count <= grid.longest {
        first += min(atomicAdd(&lists.taken, count), arrayLength(&lists.words));
    }
    // With no room for its list, a cluster gets a range of zeros, which stands for all lights.
    let fits = count <= grid.longest && first + count <= arrayLength(&lists.words);
    let range = select(vec2u(0u), vec2u(first, first + count), fits);
    let cluster = cluster_index(grid, thread.z, tile, slice);
    lists.words[2u * cluster] = range.x;
    lists.words[2u * cluster + 1u] = range.y;

    var slot = range.x;
    for (var block = 0u; slot < range.y; block++) {
        let found = members(lines, slice == grid.slices, block);
        for (var part = 0u; part < 4u; part++) {
            for (var bits = found[part]; bits != 0u; bits &= bits - 1u) {
                lists.words[slot] = block * 128u + part * 32u + firstTrailingBit(bits);
                slot++;
            }
        }
    }
}
