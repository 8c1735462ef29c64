// Adds each tile to the list of every bin that it shows, and writes the background.
@group(0) @binding(1) var<storage, read_write> lists: array<atomic<u32>>;

var<workgroup> bins: array<u32, TILE * TILE>;
var<workgroup> listed: array<atomic<u32>, 32>; // a bit for each bin

@compute @workgroup_size(TILE, TILE)
fn classify(
    @builtin(workgroup_id) tile: vec3u,
    @builtin(local_invocation_id) local: vec3u,
    @builtin(local_invocation_index) index: u32,
) {
    let xy = tile.xy * TILE + local.xy;
    let bin = bin_at(xy);
    bins[index] = bin;
    if index < 32u {
        atomicStore(&listed[index], 0u);
    }
    workgroupBarrier();
    if bin == NO_BIN {
        write_background(xy);
        return;
    }
    // Atomics on one word take turns, so a pixel leaves its bin to an earlier one that has it.
    if (index > 0u && bins[index - 1u] == bin) || (index >= TILE && bins[index - TILE] == bin) {
        return;
    }
    let bit = 1u << (bin % 32u);
    if (atomicOr(&listed[bin / 32u], bit) & bit) == 0u {
        append(bin, tile.xy);
    }
}

fn append(bin: u32, tile: vec2u) {
    let slot = atomicAdd(&lists[count_place(bin)], 1u);
    atomicStore(&lists[tile_place(bin, slot)], tile.x | (tile.y << 16u));
    if slot < sizes.row {
        atomicMax(&lists[3u * bin], slot + 1u);
    }
    if slot % sizes.row == 0u {
        atomicMax(&lists[3u * bin + 1u], slot / sizes.row + 1u);
        atomicStore(&lists[3u * bin + 2u], 1u);
    }
}
