// Empties the queues and, in the first round, the pixels. Its first workgroup counts the work.
const THREADS = 256u;

var<workgroup> sums: array<u32, THREADS>;

fn clusters_of(segment: u32) -> u32 {
    return segments[segment].clusters * listed_arguments[5u * segments[segment].draw + 1u];
}

@compute @workgroup_size(THREADS)
fn begin(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    let is_first = this_round.number == 0u;
    let area = select(0u, this_round.size.x * this_round.size.y, is_first);
    for (var place = group.x * THREADS + thread; place < area; place += groups.x * THREADS) {
        clear_pixel(place);
    }
    if group.x > 0u {
        return;
    }
    for (var place = thread; place < POSTPONED + this_round.bins; place += THREADS) {
        if is_first || place == RECORDS || place == JOBS {
            atomicStore(&counts[place], 0u);
        }
    }
    let share = this_round.segments / THREADS + 1u;
    let end = min((thread + 1u) * share, this_round.segments);
    var own = 0u;
    for (var segment = thread * share; segment < end; segment++) {
        own += clusters_of(segment);
    }
    sums[thread] = own;
    workgroupBarrier();
    var sum = 0u;
    for (var earlier = 0u; earlier < select(0u, thread, thread * share < end); earlier++) {
        sum += sums[earlier];
    }
    for (var segment = thread * share; segment < end; segment++) {
        sum += clusters_of(segment);
        starts[segment + 1u] = sum;
    }
    if thread == 0u {
        starts[0] = 0u;
    }
}
