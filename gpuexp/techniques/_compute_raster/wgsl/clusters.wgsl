// Draws the current bin's clusters. A workgroup tests up to 64 at once, a thread each, and then
// shares out the triangles of those that are left, in slices, so that small meshes waste few threads.

override CULLS: bool = false;

const SLICE = 16u;

// What `test_part` can give.
const PART_DRAWN = 0u;
const PART_HIDDEN = 1u; // behind the depth so far, so it is tested again in the last round
const PART_SKIPPED = 2u;

struct Work {
    owner: Owner,
    cluster: u32,
    count: u32,
    first: u32, // of the mesh's triangles, those that its draw's arguments ask for
    asked: u32,
}

var<workgroup> batch: array<Work, CLUSTER>;
var<workgroup> slices: array<u32, 256>;
var<workgroup> slice_count: atomic<u32>;
var<workgroup> triangle_count: atomic<u32>;

fn standard_test_part(box: PosedBox) -> u32 {
    return PART_DRAWN;
}

// `axes` are the object's in clip space, and `center` is the cluster's.
fn faces_away(cluster: Cluster, flags: u32, axes: mat3x4f, center: vec4f) -> bool {
    let x = axes[0].xyw;
    let y = axes[1].xyw;
    let z = axes[2].xyw;
    // From the eye to the cluster in the object's space, times the determinant. It suits any camera.
    let ray = center.xyw * mat3x3f(cross(y, z), cross(z, x), cross(x, y));
    let cone = vec4f(unpack2x16float(cluster.cone.x), unpack2x16float(cluster.cone.y));
    let along = dot(cone.xyz, ray);
    let least = abs(along) * sqrt(saturate(1.0 - cone.w * cone.w)) - length(cross(cone.xyz, ray)) * cone.w;
    let front = (along > 0.0) != ((flags & CLOCKWISE) != 0u);
    let is_alike = least > length(cluster.extent) * abs(dot(x, cross(y, z)));
    return is_alike && (flags & select(CULLS_BACK, CULLS_FRONT, front)) != 0u;
}

// Whether its box falls between the pixels' centres. `slack` bounds the rounding in clip space.
fn misses_pixels(extent: vec3f, axes: mat3x4f, center: vec4f, slack: vec4f) -> bool {
    let rows = transpose(axes);
    let least_w = center.w - dot(abs(rows[3]), extent) - slack.w;
    let ndc = center.xy / center.w;
    let spread = vec2f(dot(abs(rows[0] - ndc.x * rows[3]), extent), dot(abs(rows[1] - ndc.y * rows[3]), extent));
    let half = 0.5 * vec2f(this_round.size);
    let reach = (spread + slack.xy + abs(ndc) * slack.w) / least_w * half + 1.0 / 256.0;
    let middle = ndc * half + half - 0.5;
    return least_w > 0.0 && any(abs(middle - round(middle)) > reach);
}

fn verdict_on(cluster: Cluster, object: u32, flags: u32) -> u32 {
    var unit: ListedMesh;
    unit.extent = vec3f(1.0);
    let pose = posed_box(unit, object);
    if pose.scale == 0.0 { // It is hidden.
        return PART_SKIPPED;
    }
    if !CULLS || !(cluster.extent.x >= 0.0) {
        return PART_DRAWN;
    }
    let m = view.clip_from_relative;
    let a = pose.axes;
    let position = pose.relative_center + a * cluster.center;
    let axes = mat3x4f(m[0], m[1], m[2]) * a;
    let center = m * vec4f(position, 1.0);
    let farthest = abs(pose.relative_center) + mat3x3f(abs(a[0]), abs(a[1]), abs(a[2])) * (abs(cluster.center) + cluster.extent);
    let slack = mat4x4f(abs(m[0]), abs(m[1]), abs(m[2]), abs(m[3])) * vec4f(farthest, 1.0) * 1e-6;
    if faces_away(cluster, flags, axes, center) || misses_pixels(cluster.extent, axes, center, slack) {
        return PART_SKIPPED;
    }
    let e = cluster.extent;
    return test_part(PosedBox(position, mat3x3f(a[0] * e.x, a[1] * e.y, a[2] * e.z), pose.scale));
}

// The nth cluster of the bin's instances, or past those, of the ones that were postponed.
fn work_at(number: u32, range: BinRange, listed: u32) -> Work {
    var work: Work;
    work.asked = NONE;
    if number >= listed {
        let pair = postponed[range.first_postponed + number - listed];
        work.owner.object = pair.x;
        work.cluster = pair.y;
        return work;
    }
    let wanted = starts[range.first_segment] + number;
    var low = range.first_segment;
    for (var count = range.end_segment - low; count > 1u; count -= count / 2u) {
        low += select(0u, count / 2u, starts[low + count / 2u] <= wanted);
    }
    let segment = segments[low];
    let within = wanted - starts[low];
    work.owner.object = listed_objects[segment.first_listed + within / segment.clusters];
    work.cluster = segment.first_cluster + within % segment.clusters;
    work.first = listed_arguments[5u * segment.draw + 2u] / 3u - segment.first_triangle;
    work.asked = listed_arguments[5u * segment.draw] / 3u;
    return work;
}

fn test(found: Work, range: BinRange, thread: u32) {
    var work = found;
    let object = work.owner.object;
    if object_bin(object) != current_bin {
        return;
    }
    let cluster = clusters[work.cluster];
    let verdict = verdict_on(cluster, object, ranks[object].y);
    if verdict == PART_SKIPPED || (verdict == PART_HIDDEN && this_round.is_last == 1u) {
        return;
    }
    if verdict == PART_HIDDEN {
        let slot = atomicAdd(&counts[POSTPONED + current_bin], 1u);
        if slot < range.postponed_room {
            postponed[range.first_postponed + slot] = vec2u(object, work.cluster);
            return;
        }
    }
    work.owner = Owner(object, ranks[object].x, ranks[object].y, cluster.rank_shift);
    work.count = cluster.count;
    batch[thread] = work;
    let own = (cluster.count + SLICE - 1u) / SLICE;
    let first = atomicAdd(&slice_count, own);
    for (var slice = 0u; slice < own; slice++) {
        slices[first + slice] = thread * CLUSTER + slice * SLICE;
    }
    atomicAdd(&triangle_count, cluster.count);
}

@compute @workgroup_size(CLUSTER)
fn draw_clusters(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    let range = bin_ranges[current_bin];
    let listed = starts[range.end_segment] - starts[range.first_segment];
    var total = listed;
    if CULLS && this_round.is_last == 1u {
        total += min(atomicLoad(&counts[POSTPONED + current_bin]), range.postponed_room);
    }
    // Little work is spread over all the groups.
    let share = min(total / groups.x + 1u, CLUSTER);
    if group.x * share >= total {
        return;
    }
    if thread == 0u {
        atomicStore(&triangle_count, 0u);
    }
    for (var first = group.x * share; first < total; first += groups.x * share) {
        if thread == 0u {
            atomicStore(&slice_count, 0u);
        }
        workgroupBarrier();
        if thread < share && first + thread < total {
            test(work_at(first + thread, range, listed), range, thread);
        }
        workgroupBarrier();
        let count = atomicLoad(&slice_count);
        for (var slice = thread / SLICE; slice < count; slice += CLUSTER / SLICE) {
            let work = batch[slices[slice] / CLUSTER];
            let place = slices[slice] % CLUSTER + thread % SLICE;
            let triangle = cluster_triangles[work.cluster * CLUSTER + place];
            if place < work.count && triangle - work.first < work.asked {
                draw_triangle(work.owner, triangle);
            }
        }
        workgroupBarrier();
    }
    let drawn = atomicLoad(&triangle_count);
    if thread == 0u && drawn > 0u {
        count_triangles(drawn);
    }
}
