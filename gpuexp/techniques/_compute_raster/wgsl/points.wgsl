// Draws the current bin's points as discs. A workgroup tests a few clusters, and gives each small
// point of the others to a thread. It then fills each large point together.

const POINTS = 256u; // of a cluster
const THREADS = 64u;
const LARGE = 16.0;  // pixels across

const PART_DRAWN = 0u;
const PART_HIDDEN = 1u;
const PART_SKIPPED = 2u;

struct PointCluster {
    center: vec3f,
    largest: u32,  // of its points
    extent: vec3f, // negative if they move
    padding: u32,
}

struct Work {
    piece: u32,
    instance: u32,
    cluster: u32,
    is_drawn: u32,
}

struct Disc {
    middle: vec2f, // in pixels from the first one's centre
    radius: f32,
    word: u64,
}

@group(0) @binding(3) var<storage> clusters: array<PointCluster>;
@group(0) @binding(4) var<storage> cluster_points: array<u32>;

var<workgroup> batch: array<Work, 8>;
var<workgroup> large: array<u32, THREADS>; // a bit for each point that a thread has left

fn standard_test_part(box: PosedBox) -> u32 {
    return PART_DRAWN;
}

fn is_behind(center: vec3f, extent: vec3f, plane: vec4f) -> bool {
    let slack = 4e-6 * dot(abs(plane), vec4f(abs(center) + extent, 1.0));
    return dot(plane, vec4f(center, 1.0)) + dot(abs(plane.xyz), extent) + slack < 0.0;
}

fn may_show(work: Work) -> bool {
    let cluster = clusters[work.cluster];
    if !(cluster.extent.x >= 0.0) {
        return true;
    }
    let pose = point_pose(work.piece, work.instance);
    let center = pose * vec4f(cluster.center, 1.0);
    var extent = mat3x3f(abs(pose[0]), abs(pose[1]), abs(pose[2])) * cluster.extent;
    let m = transpose(view.clip_from_relative);
    if is_behind(center, extent, m[3] - m[2]) {
        return false;
    }
    let size = load_point(work.piece, work.instance, cluster.largest).size;
    if !(size > 0.0) {
        return true;
    }
    // No disc is wider in the world than the largest would be at the box's far end.
    let far = dot(m[3], vec4f(center, 1.0)) + dot(abs(m[3].xyz), extent);
    extent += (size + 1.0) * far * length(view.view_from_clip[1].xyz) * length(view.world_from_view[1].xyz) / view.size.y;
    if is_behind(center, extent, m[3] - m[0]) || is_behind(center, extent, m[3] + m[0])
        || is_behind(center, extent, m[3] - m[1]) || is_behind(center, extent, m[3] + m[1]) {
        return false;
    }
    let axes = mat3x3f(extent.x, 0.0, 0.0, 0.0, extent.y, 0.0, 0.0, 0.0, extent.z);
    return test_part(PosedBox(center, axes, 1.0)) == PART_DRAWN;
}

fn work_at(number: u32) -> Work {
    var low = 0u;
    for (var count = range.pieces; count > 1u; count -= count / 2u) {
        low += select(0u, count / 2u, pieces[low + count / 2u].first_work <= number);
    }
    let piece = pieces[low];
    let within = number - piece.first_work;
    var work = Work(low, within / piece.clusters, piece.first_cluster + within % piece.clusters, 0u);
    work.is_drawn = u32(number < range.work && may_show(work));
    return work;
}

// Its radius is 0 if it does not show.
fn disc_of(turn: u32, thread: u32) -> Disc {
    let work = batch[turn / (POINTS / THREADS)];
    if work.is_drawn == 0u {
        return Disc();
    }
    let number = cluster_points[work.cluster * POINTS + turn % (POINTS / THREADS) * THREADS + thread];
    let point = load_point(work.piece, work.instance, number);
    let clip = view.clip_from_relative * vec4f(point.position, 1.0);
    let depth = clip.z / clip.w;
    let shows = number < point_count(work.piece) && depth > 0.0 && depth <= 1.0;
    let rank = pieces[work.piece].first_rank + work.instance * pieces[work.piece].points + number;
    return Disc(uv_of(clip) * view.size - 0.5, select(0.0, 0.5 * point.size, shows), pixel_word(depth, rank));
}

fn fill(disc: Disc, offset: vec2f, stride: f32) {
    let low = max(ceil(disc.middle - disc.radius), vec2f()) + offset;
    let high = min(floor(disc.middle + disc.radius), view.size - 1.0);
    if !(all(low <= high) && all(abs(disc.middle) < vec2f(1e9))) {
        return;
    }
    var xy = low;
    while xy.y <= high.y {
        let away = xy - disc.middle;
        if dot(away, away) <= disc.radius * disc.radius {
            let place = place_of(vec2u(xy));
            // In a dense cloud most points are hidden, and a load costs less than an atomic.
            if disc.word > atomicLoad(&pixels[place]) {
                atomicMax(&pixels[place], disc.word);
            }
        }
        xy.x += stride;
        if xy.x > high.x {
            xy = vec2f(low.x, xy.y + stride);
        }
    }
}

@compute @workgroup_size(THREADS)
fn draw_points(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    if thread < range.share {
        batch[thread] = work_at((group.y * groups.x + group.x) * range.share + thread);
    }
    workgroupBarrier();
    var left = 0u;
    for (var turn = 0u; turn < range.share * (POINTS / THREADS); turn++) {
        let disc = disc_of(turn, thread);
        if disc.radius > 0.5 * LARGE {
            left |= 1u << turn;
        } else if disc.radius > 0.0 {
            fill(disc, vec2f(), 1.0);
        }
    }
    large[thread] = left;
    workgroupBarrier();
    for (var other = 0u; other < THREADS; other++) {
        for (var turns = large[other]; turns != 0u; turns &= turns - 1u) {
            fill(disc_of(firstTrailingBit(turns), other), vec2f(vec2u(thread % 8u, thread / 8u)), 8.0);
        }
    }
}
