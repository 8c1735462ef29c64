// A workgroup for each tile of the current bin's list.
@group(0) @binding(1) var<storage> lists: array<u32>;

@compute @workgroup_size(TILE, TILE)
fn materials(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u) {
    let slot = group.y * sizes.row + group.x;
    if slot >= lists[count_place(current_bin)] {
        return;
    }
    let tile = lists[tile_place(current_bin, slot)];
    let xy = vec2u(tile & 0xffffu, tile >> 16u) * TILE + local.xy;
    if bin_at(xy) == current_bin {
        let visible = visible_surface(xy);
        write_surface(xy, visible.surface, visible.motion);
    }
}
