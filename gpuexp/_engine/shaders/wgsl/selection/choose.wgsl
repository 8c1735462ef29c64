// Asks `choose` about each item, and sets its bit.
#import pose
#import selection/candidate

const EVERYWHERE = 1e15;

var<workgroup> block_bits: array<atomic<u32>, 64>; // eight words for each level

fn longest_axis(rows: mat3x4f) -> f32 {
    let squares = rows[0].xyz * rows[0].xyz + rows[1].xyz * rows[1].xyz + rows[2].xyz * rows[2].xyz;
    return sqrt(max(squares.x, max(squares.y, squares.z)));
}

fn candidate_of(row: SelectionRow, object: u32) -> Candidate {
    var center = row.center;
    var extent = row.extent;
    for (var weight = row.first_weight; weight < row.first_weight + row.morphs; weight++) {
        extent += abs(current_pose(weight / 12u)[weight % 12u / 4u][weight % 4u]) * row.morph_reach;
    }
    var scale = 1.0;
    if row.bones > 0u {
        // A skinned vertex is a mean of where its bones alone would put it.
        var low = vec3f(EVERYWHERE);
        var high = -low;
        scale = 0.0;
        for (var bone = row.palette; bone < row.palette + row.bones; bone++) {
            let rows = current_pose(bone);
            let middle = vec4f(center, 1.0) * rows;
            let reach = extent * mat3x3f(abs(rows[0].xyz), abs(rows[1].xyz), abs(rows[2].xyz));
            low = min(low, middle - reach);
            high = max(high, middle + reach);
            scale = max(scale, longest_axis(rows));
        }
        center = (high + low) / 2.0;
        extent = (high - low) / 2.0;
        extent = min(extent + (abs(center) + extent) * row.weight_slack, vec3f(EVERYWHERE));
    }
    let rows = current_pose(object);
    let turn = transpose(rows);
    let relative_center = vec4f(center, 1.0) * rows;
    return Candidate(
        object,
        relative_center + view.origin,
        mat3x3f(turn[0] * extent.x, turn[1] * extent.y, turn[2] * extent.z),
        scale * longest_axis(rows),
        row.levels,
        selection_round.target_size,
        row.first_command,
        relative_center,
    );
}

fn level_of(item: u32) -> i32 {
    let row = selection.rows[row_of(item)];
    var drawn = 0u;
    if selection_round.index > 0u {
        for (var level = 0u; level < row.levels; level++) {
            drawn |= word_at(0u, level, item);
        }
    }
    if ((drawn >> (item % 32u)) & 1u) == 1u {
        return SKIP;
    }
    let candidate = candidate_of(row, row.first_object + item - row.first_item);
    if candidate.scale == 0.0 { // It is hidden.
        return SKIP;
    }
    return min(hooked_choose(candidate), i32(row.levels) - 1);
}

fn choose_block(block: u32, thread: u32) {
    if thread < 64u {
        atomicStore(&block_bits[thread], 0u);
    }
    workgroupBarrier();
    let item = block * BLOCK_ITEMS + thread;
    if item < selection.counts.items {
        let level = level_of(item);
        if level >= 0 {
            atomicOr(&block_bits[8u * u32(level) + thread / 32u], 1u << (thread % 32u));
        }
    }
    workgroupBarrier();
    if thread < selection.counts.levels {
        let start = block_start(selection_round.index, thread, block);
        var count = 0u;
        for (var word = 0u; word < 8u; word++) {
            let bits = atomicLoad(&block_bits[8u * thread + word]);
            selection_bits[start + word] = bits;
            count += countOneBits(bits);
        }
        selection_bits[start + 8u] = count;
        if count > 0u {
            atomicAdd(&selection_tally[section_of(thread, block)], count);
        }
    }
}
