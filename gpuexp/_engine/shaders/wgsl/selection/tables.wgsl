// What the two kernels of a selection share. graph/_object_lists.py makes the tables.
//
// A pass's objects, in drawing order, are its items. Each has a bit for each round and level, which
// says whether it is drawn so. Lists are made by counting bits, and so keep that order.
#import struct/SelectionCounts
#import struct/SelectionRow
#import struct/SelectionCommand
#import struct/SelectionRound

const BLOCK_ITEMS = 256u;
const BLOCK_WORDS = 9u; // eight of bits, and then how many of those are set
const SECTION_BLOCKS = 64u;
const TOTALS = 3u;      // triangles in two words, and draws

struct SelectionRows {
    counts: SelectionCounts,
    rows: array<SelectionRow>,
}

@group(0) var<uniform> selection_round: SelectionRound;
@group(0) var<storage> selection: SelectionRows;
@group(0) var<storage> selection_commands: array<SelectionCommand>;
@group(0) var<storage, read_write> selection_bits: array<u32>;
// The totals, and then the bits that are set in each level's sections.
@group(0) var<storage, read_write> selection_tally: array<atomic<u32>>;

fn block_start(round: u32, level: u32, block: u32) -> u32 {
    return ((round * selection.counts.levels + level) * selection.counts.blocks + block) * BLOCK_WORDS;
}

fn section_of(level: u32, block: u32) -> u32 {
    return TOTALS + level * (selection.counts.blocks / SECTION_BLOCKS + 1u) + block / SECTION_BLOCKS;
}

fn word_at(round: u32, level: u32, item: u32) -> u32 {
    return selection_bits[block_start(round, level, item / BLOCK_ITEMS) + item % BLOCK_ITEMS / 32u];
}

fn row_of(item: u32) -> u32 {
    var low = 0u;
    for (var count = selection.counts.rows; count > 1u; count -= count / 2u) {
        low += select(0u, count / 2u, selection.rows[low + count / 2u].first_item <= item);
    }
    return low;
}
