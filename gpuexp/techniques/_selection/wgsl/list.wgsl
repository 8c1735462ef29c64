// Turns the bits into a list of objects for each draw, and the arguments of its draw.

override FIRST_INSTANCE: bool = true; // an indirect draw can say where its list starts

@group(0) @binding(5) var<storage, read_write> selection_list: array<u32>;
@group(0) @binding(6) var<storage, read_write> selection_arguments: array<array<u32, 5>>;

// How many bits are set from `start` up to `end`, in the longest strides that fit.
fn chosen_between(level: u32, start: u32, end: u32) -> u32 {
    let section_items = SECTION_BLOCKS * BLOCK_ITEMS;
    var count = 0u;
    var item = start;
    while item < end {
        if item % section_items == 0u && end - item >= section_items {
            count += atomicLoad(&selection_counts[section_of(level, item / BLOCK_ITEMS)]);
            item += section_items;
        } else if item % BLOCK_ITEMS == 0u && end - item >= BLOCK_ITEMS {
            count += selection_bits[block_start(selection.round, level, item / BLOCK_ITEMS) + 8u];
            item += BLOCK_ITEMS;
        } else {
            let width = min(32u - item % 32u, end - item);
            let bits = word_at(selection.round, level, item) >> (item % 32u);
            count += countOneBits(bits << (32u - width));
            item += width;
        }
    }
    return count;
}

fn list_word(level: u32, first_item: u32) {
    var bits = word_at(selection.round, level, first_item);
    if bits == 0u {
        return;
    }
    // Only the first row is searched for: each step of a search waits for a load.
    var row = row_of(first_item + firstTrailingBit(bits));
    var run_end = 0u;
    var place = 0u;
    while bits != 0u {
        let item = first_item + firstTrailingBit(bits);
        bits &= bits - 1u;
        while row + 1u < selection.rows && selection_rows[row + 1u].first_item <= item {
            row++;
        }
        if item >= run_end {
            let draw = selection_draws[selection_rows[row].first_draw + level];
            place = draw.first_listed + chosen_between(level, draw.first_item, item);
            run_end = draw.end_item;
        }
        selection_list[place] = selection_rows[row].first_object + item - selection_rows[row].first_item;
        place++;
    }
}

fn count_draw(number: u32) {
    let draw = selection_draws[number];
    let count = chosen_between(draw.level, draw.first_item, draw.end_item);
    write_draw(number, draw, draw.first_listed, count);
}

fn write_draw(number: u32, draw: ListedDraw, first_listed: u32, count: u32) {
    let first = select(0u, first_listed, FIRST_INSTANCE);
    selection_arguments[number] = array(draw.index_count, count, draw.first_index, draw.base_vertex, first);
    if count > 0u {
        let triangles = draw.index_count / 3u;
        let low = triangles * count;
        // A float's product is near enough to give the high word exactly, once the low one is known.
        let high = u32(round((f32(triangles) * f32(count) - f32(low)) / 4294967296.0));
        let carry = u32(atomicAdd(&selection_counts[0], low) > ~low);
        if high + carry > 0u {
            atomicAdd(&selection_counts[1], high + carry);
        }
        atomicAdd(&selection_counts[2], 1u);
    }
}

// The first threads take a word of bits each, and the rest a draw.
@compute @workgroup_size(256)
fn list_part(@builtin(global_invocation_id) id: vec3u) {
    let thread = id.x;
    let words = 8u * selection.blocks;
    let all_words = words * selection.levels;
    if thread < all_words {
        list_word(thread / words, thread % words * 32u);
    } else if thread - all_words < selection.draws {
        count_draw(thread - all_words);
    }
}
