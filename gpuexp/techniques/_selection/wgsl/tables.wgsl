// What the two kernels of a selection share.
//
// Each item of the draw list has a bit for each round and level, which
// says whether it is drawn so. Lists are made by counting bits, and so keep that order.

const BLOCK_ITEMS = 256u;
const BLOCK_WORDS = 9u; // eight of bits, and then how many of those are set
const SECTION_BLOCKS = 64u;
const TOTALS = 3u;      // triangles in two words, and draws

struct Selection {
    target_size: vec2f,
    round: u32,
    items: u32,
    rows: u32,
    draws: u32,
    blocks: u32,
    levels: u32,
}

@group(0) @binding(0) var<uniform> selection: Selection;
@group(0) @binding(1) var<storage> selection_rows: array<ListedMesh>;
@group(0) @binding(2) var<storage> selection_draws: array<ListedDraw>;
@group(0) @binding(3) var<storage, read_write> selection_bits: array<u32>;
// The draw list's counts, and then the bits that are set in each level's sections.
@group(0) @binding(4) var<storage, read_write> selection_counts: array<atomic<u32>>;

fn block_start(round: u32, level: u32, block: u32) -> u32 {
    return ((round * selection.levels + level) * selection.blocks + block) * BLOCK_WORDS;
}

fn section_of(level: u32, block: u32) -> u32 {
    return TOTALS + level * (selection.blocks / SECTION_BLOCKS + 1u) + block / SECTION_BLOCKS;
}

fn word_at(round: u32, level: u32, item: u32) -> u32 {
    return selection_bits[block_start(round, level, item / BLOCK_ITEMS) + item % BLOCK_ITEMS / 32u];
}

fn row_of(item: u32) -> u32 {
    var low = 0u;
    for (var count = selection.rows; count > 1u; count -= count / 2u) {
        low += select(0u, count / 2u, selection_rows[low + count / 2u].first_item <= item);
    }
    return low;
}
