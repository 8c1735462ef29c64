// The compacted lists. Each starts with the arguments of the indirect dispatch that works it off.
//
// A pass's output is cut into cells of 8x8 pixels, each with one rate. A cell at full rate fills a
// group of threads. Any other is cut into packets of 2x2 samples, so that groups are full
// whatever rates are mixed in them.

const RATE_CELL = 8u;
const RATE_CELL_PIXELS = 64u;
const RATE_GROUP = 64u;
const RATE_PACKET = 4u;
// A dimension holds only 65,535 groups, so they are laid out in rows.
override RATE_ROW: u32 = 256;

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

// Where in its packet a thread is.
fn rate_corner(lane: u32) -> vec2u {
    return vec2u(lane, lane >> 1u) & vec2u(1u);
}

fn rate_block(item: u32, within: u32) -> RateBlock {
    let rate = rate_unpack(item >> 24u);
    let packet = (item >> 28u) + within / RATE_PACKET;
    let across = 2u - rate.x;
    let place = vec2u(packet & ((1u << across) - 1u), packet >> across) * 2u + rate_corner(within);
    let cell = vec2u(item, item >> 12u) & vec2u(0xfffu);
    return RateBlock(cell * RATE_CELL + (place << rate), rate);
}

// Past the end of a list: a packet that is outside any picture.
fn rate_no_block(lane: u32) -> RateBlock {
    return RateBlock(vec2u(0x10000u) + rate_corner(lane), vec2u(0u));
}

// A pixel for a thread to fill, and the lane whose block it lies in.
struct RateFill {
    xy: vec2u,
    owner: u32,
}

// A packet's threads fill its blocks together, a 2x2 square at each `step`. If each filled its own
// block, every store would cover part of a memory sector, and they would take three times as long.
fn rate_fill(block: RateBlock, lane: u32, step: vec2u) -> RateFill {
    let corner = rate_corner(lane);
    let offset = step * 2u + corner;
    let owner = offset >> block.rate;
    let first = block.origin - (corner << block.rate);
    return RateFill(first + offset, lane - lane % RATE_PACKET + owner.x + owner.y * 2u);
}

// Interpolation wants samples at the corners: a coarse grid is then part of every finer one.
fn rate_sample_of(block: RateBlock, size: vec2u, at_corner: bool) -> vec2u {
    let centre = min(block.origin + ((vec2u(1u) << block.rate) >> vec2u(1u)), size - 1u);
    return select(centre, block.origin, at_corner);
}
