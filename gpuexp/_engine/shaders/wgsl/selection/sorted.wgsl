// Lists the objects of a blended pass in the order that _plan/sorting.py gives.
#import selection/list

// For each n: the item at place n, and the place at which draw n begins.
@group(0) var<storage> selection_order: array<vec2u>;

// A draw's items are of one row. If that has several levels, the draw has just one item.
fn list_draw(draw: u32) {
    if draw >= selection.counts.items {
        return;
    }
    let start = selection_order[draw].y;
    let end = selection_order[draw + 1u].y;
    if start == end {
        return;
    }
    let row = selection.rows[row_of(selection_order[start].x)];
    var chosen_level = 0u;
    var count = 0u;
    for (var place = start; place < end; place++) {
        let item = selection_order[place].x;
        for (var level = 0u; level < row.levels; level++) {
            if ((word_at(0u, level, item) >> (item % 32u)) & 1u) == 1u {
                selection_list[start + count] = row.first_object + item - row.first_item;
                chosen_level = level;
                count++;
            }
        }
    }
    write_draw(draw, selection_commands[row.first_command + chosen_level], start, count);
}
