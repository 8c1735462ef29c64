// Asks `choose` about each item, and sets its bit.

const SKIP = -1;

struct Candidate {
    object: u32,
    center: vec3f,      // of a box around it, in world space
    axes: mat3x3f,      // from there to the middle of three of the box's faces
    scale: f32,         // the most that a length grows on its way to world space
    levels: u32,
    target_size: vec2f, // in pixels
    first_draw: u32,
    relative_center: vec3f,
}

var<workgroup> block_bits: array<atomic<u32>, 64>; // eight words for each level

fn level_error(candidate: Candidate, level: u32) -> f32 {
    let draw = candidate.first_draw + min(level, candidate.levels - 1u);
    return selection_draws[draw].error * candidate.scale;
}

fn standard_choose(candidate: Candidate) -> i32 {
    return 0;
}

fn candidate_of(row: ListedMesh, object: u32) -> Candidate {
    let box = posed_box(row, object);
    return Candidate(
        object,
        box.relative_center + view.origin,
        box.axes,
        box.scale,
        row.levels,
        selection.target_size,
        row.first_draw,
        box.relative_center,
    );
}

fn level_of(item: u32) -> i32 {
    let row = selection_rows[row_of(item)];
    var drawn = 0u;
    if selection.round > 0u {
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
    return min(choose(candidate), i32(row.levels) - 1);
}

@compute @workgroup_size(256)
fn choose_block(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let block = group.x;
    if thread < 64u {
        atomicStore(&block_bits[thread], 0u);
    }
    workgroupBarrier();
    let item = block * BLOCK_ITEMS + thread;
    if item < selection.items {
        let level = level_of(item);
        if level >= 0 {
            atomicOr(&block_bits[8u * u32(level) + thread / 32u], 1u << (thread % 32u));
        }
    }
    workgroupBarrier();
    if thread < selection.levels {
        let start = block_start(selection.round, thread, block);
        var count = 0u;
        for (var word = 0u; word < 8u; word++) {
            let bits = atomicLoad(&block_bits[8u * thread + word]);
            selection_bits[start + word] = bits;
            count += countOneBits(bits);
        }
        selection_bits[start + 8u] = count;
        if count > 0u {
            atomicAdd(&selection_counts[section_of(thread, block)], count);
        }
    }
}
