// The compacted lists. Each starts with the arguments of the indirect dispatch that works it off.
//
// A pass's output is cut into cells of 8x8 pixels, each with one rate. A cell at full rate fills a
// group of threads. Any other is cut into packets of four samples, so that groups are full
// whatever rates are mixed in them.
#import rate/rate

const RATE_CELL = 8u;
const RATE_GROUP = 64u;
const RATE_PACKET = 4u;
// A dimension holds only 65,535 groups, so they are laid out in rows.
const RATE_ROW = 256u;

struct RateList {
    groups: array<u32, 3>,
    count: u32,
    threads: u32,
    items: array<u32>,
}

struct RateGrowingList {
    groups: array<atomic<u32>, 3>,
    count: atomic<u32>,
    threads: atomic<u32>,
    items: array<u32>,
}

// The pixels that share one sample.
struct RateBlock {
    origin: vec2u,
    rate: vec2u,
}

fn rate_groups(threads: u32) -> vec2u {
    let groups = (threads + RATE_GROUP - 1u) / RATE_GROUP;
    return vec2u(min(groups, RATE_ROW), (groups + RATE_ROW - 1u) / RATE_ROW);
}

fn rate_thread(group: vec3u, lane: u32) -> u32 {
    return (group.y * RATE_ROW + group.x) * RATE_GROUP + lane;
}

fn rate_item(cell: vec2u, rate: vec2u, packet: u32) -> u32 {
    return cell.x | (cell.y << 12u) | (rate_pack(rate) << 24u) | (packet << 28u);
}

fn rate_block(item: u32, within: u32) -> RateBlock {
    let rate = rate_unpack(item >> 24u);
    let index = (item >> 28u) * RATE_PACKET + within;
    let across = 3u - rate.x;
    let place = vec2u(index & ((1u << across) - 1u), index >> across);
    let cell = vec2u(item, item >> 12u) & vec2u(0xfffu);
    return RateBlock(cell * RATE_CELL + (place << rate), rate);
}

// Interpolation wants samples at the corners: a coarse grid is then part of every finer one.
fn rate_sample_of(block: RateBlock, size: vec2u, at_corner: bool) -> vec2u {
    let centre = min(block.origin + ((vec2u(1u) << block.rate) >> vec2u(1u)), size - 1u);
    return select(centre, block.origin, at_corner);
}
