// Draws the current bin's points as discs. A workgroup tests a few clusters, and gives each point
// of the others to a thread, which queues it if it is large.
//
// The early round draws the clusters that were seen in the last frame. The late round tests the
// others against the pixels so far, and draws those that have come into sight. It tests a cluster
// that was seen only every few frames, as that can wait.
override LATE: bool;

const POINTS = 256u; // of a cluster
const THREADS = 64u;
const TESTERS = 8u;  // threads that test one cluster
const LARGE = 16.0;  // pixels across
const MAX_TESTED = 2048.0; // A cluster that covers more pixels is quicker to draw than to test.
const PERIOD = 16u; // frames
const HIDDEN = 0xffffffffu;

struct PointCluster {
    center: vec3f,
    largest: u32,  // of its points
    extent: vec3f, // negative if they move
    count: u32,
}

struct Work {
    piece: u32,
    instance: u32,
    cluster: u32,
}

@group(0) @binding(3) var<storage> clusters: array<PointCluster>;
@group(0) @binding(4) var<storage> cluster_points: array<u32>;
// For each cluster of each instance: HIDDEN, or the frames until its next test. It is 0 at first.
@group(0) @binding(5) var<storage, read_write> waits: array<u32>;

var<workgroup> batch: array<Work, 8>;
var<workgroup> may_show: array<atomic<u32>, 8>;
var<workgroup> drawn: array<u32, 8>; // the points of each

fn is_behind(center: vec3f, extent: vec3f, plane: vec4f) -> bool {
    let slack = 4e-6 * dot(abs(plane), vec4f(abs(center) + extent, 1.0));
    return dot(plane, vec4f(center, 1.0)) + dot(abs(plane.xyz), extent) + slack < 0.0;
}

// Whether nearer things cover this tester's share of the box's pixels.
fn is_covered(center: vec3f, extent: vec3f, tester: u32) -> bool {
    var low = vec3f(3e38);
    var high = -low;
    let grown = extent + 4e-6 * (length(center) + length(extent));
    for (var corner = 0u; corner < 8u; corner++) {
        let signs = vec3f((vec3u(corner) >> vec3u(0u, 1u, 2u)) & vec3u(1u)) * 2.0 - 1.0;
        let clip = view.clip_from_relative * vec4f(center + grown * signs, 1.0);
        if !(clip.w > 0.0) {
            return false;
        }
        let seen = vec3f(uv_of(clip) * view.size - 0.5, clip.z / clip.w);
        low = min(low, seen);
        high = max(high, seen);
    }
    let first = max(ceil(low.xy), vec2f());
    let sides = max(min(floor(high.xy), view.size - 1.0) - first + 1.0, vec2f());
    if !(sides.x * sides.y <= MAX_TESTED) {
        return false;
    }
    let nearest = pixel_word(max(high.z, 0.0) * (1.0 + 1e-6), 0u);
    let width = u32(sides.x);
    for (var place = tester; place < u32(sides.x * sides.y); place += TESTERS) {
        if atomicLoad(&pixels[place_of(vec2u(first) + vec2u(place % width, place / width))]) <= nearest {
            return false;
        }
    }
    return true;
}

fn is_hidden(work: Work, tester: u32) -> bool {
    let cluster = clusters[work.cluster];
    if !(cluster.extent.x >= 0.0) {
        return false;
    }
    let pose = point_pose(work.piece, work.instance);
    let center = pose * vec4f(cluster.center, 1.0);
    var extent = mat3x3f(abs(pose[0]), abs(pose[1]), abs(pose[2])) * cluster.extent;
    let m = transpose(view.clip_from_relative);
    if is_behind(center, extent, m[3] - m[2]) {
        return true;
    }
    let size = load_point(work.piece, work.instance, cluster.largest).size;
    if !(size > 0.0) {
        return false;
    }
    // No disc is wider in the world than the largest would be at the box's far end.
    let far = dot(m[3], vec4f(center, 1.0)) + dot(abs(m[3].xyz), extent);
    let across = view.world_from_view * mat2x4f(vec4f(view.view_from_clip[0].xyz, 0.0), vec4f(view.view_from_clip[1].xyz, 0.0));
    extent += (size + 0.25) * far * (abs(across[0].xyz) / view.size.x + abs(across[1].xyz) / view.size.y);
    return is_behind(center, extent, m[3] - m[0]) || is_behind(center, extent, m[3] + m[0])
        || is_behind(center, extent, m[3] - m[1]) || is_behind(center, extent, m[3] + m[1])
        || (LATE && is_covered(center, extent, tester));
}

fn work_at(number: u32) -> Work {
    var low = 0u;
    for (var count = range.pieces; count > 1u; count -= count / 2u) {
        low += select(0u, count / 2u, pieces[low + count / 2u].first_work <= number);
    }
    let piece = pieces[low];
    let within = number - piece.first_work;
    return Work(low, within / piece.clusters, piece.first_cluster + within % piece.clusters);
}

fn draw_point(work: Work, number: u32) {
    let point = load_point(work.piece, work.instance, number);
    let clip = view.clip_from_relative * vec4f(point.position, 1.0);
    let depth = clip.z / clip.w;
    let rank = pieces[work.piece].first_rank + work.instance * pieces[work.piece].points + number;
    let disc = Disc(uv_of(clip) * view.size - 0.5, vec2u(~rank, bitcast<u32>(depth)), 0.5 * point.size);
    let is_in_view = all(abs(disc.middle - 0.5 * view.size) < min(0.5 * view.size + disc.radius + 1.0, vec2f(1e9)));
    if !(number < point_count(work.piece) && depth > 0.0 && depth <= 1.0 && point.size > 0.0 && is_in_view) {
        return;
    }
    if point.size > LARGE {
        let slot = atomicAdd(&counts[QUEUED], 1u);
        if slot < arrayLength(&large) {
            large[slot] = disc;
            return;
        }
    }
    fill(disc, vec2f(), 1.0);
}

@compute @workgroup_size(THREADS)
fn draw_points(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    let own = thread / TESTERS;
    let number = (group.y * groups.x + group.x) * range.share + own;
    let is_work = own < range.share && number < range.work;
    let leads = thread % TESTERS == 0u;
    if leads {
        atomicStore(&may_show[own], 0u);
        drawn[own] = 0u;
    }
    workgroupBarrier();
    let work = work_at(number);
    let wait = waits[min(number, range.work - 1u)];
    let is_tested = is_work && (wait == HIDDEN || wait <= 1u || !LATE);
    if is_work && !(is_tested && is_hidden(work, thread % TESTERS)) {
        atomicStore(&may_show[own], 1u);
    }
    workgroupBarrier();
    if is_work && leads {
        let shows = atomicLoad(&may_show[own]) == 1u;
        if shows && (wait == HIDDEN) == LATE {
            batch[own] = work;
            drawn[own] = clusters[work.cluster].count;
            count_triangles(2u * drawn[own]);
        }
        if LATE {
            // The groups take turns, so that each frame has its share of the tests.
            let next = select(PERIOD, 1u + group.x % PERIOD, wait == 0u);
            waits[number] = select(HIDDEN, select(wait - 1u, next, is_tested), shows);
        }
    }
    workgroupBarrier();
    for (var turn = 0u; turn < range.share; turn++) {
        for (var place = thread; place < drawn[turn]; place += THREADS) {
            draw_point(batch[turn], cluster_points[batch[turn].cluster * POINTS + place]);
        }
    }
}
