// Lists the objects of a blended pass in the draw list's `order`.

// For each n: the item at place n, and the place at which draw n begins.
@group(0) @binding(7) var<storage> selection_order: array<vec2u>;

// A draw's items are of one row. If that has several levels, the draw has just one item.
@compute @workgroup_size(256)
fn list_draw(@builtin(global_invocation_id) id: vec3u) {
    let draw = id.x;
    if draw >= selection.items {
        return;
    }
    let start = selection_order[draw].y;
    let end = selection_order[draw + 1u].y;
    if start == end {
        return;
    }
    let row = selection_rows[row_of(selection_order[start].x)];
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
    write_draw(draw, selection_draws[row.first_draw + chosen_level], start, count);
}
