// Gives each cell of a pass its rate, and compacts the cells into lists. One thread a cell.

override TILE: u32 = 8;
override SHARP_BACKGROUND: bool = false;

@group(1) @binding(0) var rates: texture_2d<u32>;
@group(1) @binding(1) var<uniform> pass_size: vec2u;
@group(1) @binding(2) var cell_rates: texture_storage_2d<r32uint, write>;
@group(1) @binding(3) var<storage, read_write> fine: RateGrowingList; // its dispatch shades both lists
@group(1) @binding(4) var<storage, read_write> coarse: RateGrowingList;
@group(1) @binding(5) var<storage, read_write> shaded: atomic<u32>;

// A group adds up its own cells first: that spares the global counters, and keeps neighbouring
// cells together in the lists, so that they share the texture cache.
var<workgroup> group_cells: atomic<u32>;
var<workgroup> group_packets: atomic<u32>;
var<workgroup> group_samples: atomic<u32>;
var<workgroup> group_start: vec2u;

// The pass may be scaled, so a cell can cover several tiles.
fn rate_between(first: vec2u, end: vec2u) -> vec2u {
    let whole = vec2u(view.size);
    let low = first * whole / pass_size / TILE;
    let high = (end * whole - 1u) / pass_size / TILE;
    var rate = RATE_COARSEST;
    for (var y = low.y; y <= high.y; y++) {
        for (var x = low.x; x <= high.x; x++) {
            rate = min(rate, rate_unpack(textureLoad(rates, vec2u(x, y), 0).x));
        }
    }
    return rate;
}

fn is_background(first: vec2u, end: vec2u) -> bool {
    for (var y = first.y; y < end.y; y++) {
        for (var x = first.x; x < end.x; x++) {
            if stored_depth(pixel_at(vec2u(x, y), pass_size).uv) > 0.0 {
                return false;
            }
        }
    }
    return true;
}

fn z_order(lane: u32) -> vec2u {
    var bits = vec2u(lane, lane >> 1u) & vec2u(0x55u);
    bits = (bits | (bits >> vec2u(1u))) & vec2u(0x33u);
    return (bits | (bits >> vec2u(2u))) & vec2u(0x0fu);
}

fn reserve() {
    let cells = atomicLoad(&group_cells);
    let packets = atomicLoad(&group_packets);
    let threads = cells * RATE_CELL_PIXELS + packets * RATE_PACKET;
    let before = atomicAdd(&fine.threads, threads);
    group_start = vec2u(atomicAdd(&fine.count, cells), atomicAdd(&coarse.count, packets));
    atomicAdd(&shaded, atomicLoad(&group_samples));

    let shading = rate_groups(before + threads);
    if any(shading != rate_groups(before)) {
        atomicMax(&fine.groups[0], shading.x);
        atomicMax(&fine.groups[1], shading.y);
        atomicStore(&fine.groups[2], 1u);
    }
    let filling = rate_groups((group_start.y + packets) * RATE_PACKET);
    if any(filling != rate_groups(group_start.y * RATE_PACKET)) {
        atomicMax(&coarse.groups[0], filling.x);
        atomicMax(&coarse.groups[1], filling.y);
        atomicStore(&coarse.groups[2], 1u);
    }
}

@compute @workgroup_size(256)
fn compute_main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let cell = group.xy * 16u + z_order(lane);
    let first = cell * RATE_CELL;
    var rate = vec2u(0u);
    var is_fine = false;
    var packets = 0u;
    var place = 0u;
    if all(first < pass_size) {
        let end = min(first + RATE_CELL, pass_size);
        if !SHARP_BACKGROUND || !is_background(first, end) {
            rate = rate_between(first, end);
        }
        textureStore(cell_rates, cell, vec4u(rate_pack(rate)));
        let samples = ((end - first - 1u) >> rate) + 1u;
        atomicAdd(&group_samples, samples.x * samples.y);
        is_fine = all(rate == vec2u(0u));
        if is_fine {
            place = atomicAdd(&group_cells, 1u);
        } else {
            packets = (RATE_CELL_PIXELS / RATE_PACKET) >> (rate.x + rate.y);
            place = atomicAdd(&group_packets, packets);
        }
    }
    workgroupBarrier();
    if lane == 0u {
        reserve();
    }
    workgroupBarrier();
    if is_fine {
        fine.items[group_start.x + place] = rate_item(cell, rate, 0u);
    }
    for (var packet = 0u; packet < packets; packet++) {
        coarse.items[group_start.y + place + packet] = rate_item(cell, rate, packet);
    }
}
