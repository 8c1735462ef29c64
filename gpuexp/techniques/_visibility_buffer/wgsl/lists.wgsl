// `lists` holds each bin's three counts of workgroups, then each bin's count of tiles, and then
// each bin's tiles. One axis of a dispatch holds too few groups, so they are in rows.
const TILE = 8u;

struct Sizes {
    bins: u32,
    room: u32, // for the tiles of one bin
    row: u32,
    pad: u32,
}

@group(0) @binding(0) var<uniform> sizes: Sizes;

fn count_place(bin: u32) -> u32 {
    return 3u * sizes.bins + bin;
}

fn tile_place(bin: u32, slot: u32) -> u32 {
    return 4u * sizes.bins + bin * sizes.room + slot;
}
