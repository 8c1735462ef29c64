// What the kernels that draw points share. points.py makes the tables.

struct Piece {
    first_work: u32, // among the clusters of all instances in its bin
    first_cluster: u32,
    clusters: u32,
    first_rank: u32, // from 1, as 0 is the meshes'
    points: u32,
}

struct PointRange {
    pieces: u32,
    work: u32,
    share: u32, // the clusters of one workgroup
    end_rank: u32,
}

struct Disc {
    middle: vec2f, // in pixels from the first one's centre
    word: vec2u,
    radius: f32,
}

// The place in `counts` of the queue's length. Before it are the two words of the triangles that
// the hardware would have needed for the points that were drawn.
const QUEUED = 2u;

@group(0) @binding(0) var<storage> pieces: array<Piece>;
@group(0) @binding(1) var<storage> range: PointRange;
// Each pixel's depth above its point's rank, inverted, so that the first at a depth wins.
@group(0) @binding(2) var<storage, read_write> pixels: array<atomic<u64>>;
@group(0) @binding(8) var<storage, read_write> counts: array<atomic<u32>>;
@group(0) @binding(9) var<storage, read_write> large: array<Disc>;

fn pixel_word(depth: f32, rank: u32) -> u64 {
    return (u64(bitcast<u32>(depth)) << 32u) | u64(~rank);
}

fn place_of(xy: vec2u) -> u32 {
    return xy.y * u32(view.size.x) + xy.x;
}

fn is_on_screen(xy: vec2u) -> bool {
    return all(vec2f(xy) < view.size);
}

// Covers every `stride`th pixel of the disc, along each axis.
fn fill(disc: Disc, offset: vec2f, stride: f32) {
    let low = max(ceil(disc.middle - disc.radius), vec2f()) + offset;
    let high = min(floor(disc.middle + disc.radius), view.size - 1.0);
    var xy = low;
    while all(xy <= high) {
        let away = xy - disc.middle;
        if dot(away, away) <= disc.radius * disc.radius {
            atomicMax(&pixels[place_of(vec2u(xy))], (u64(disc.word.y) << 32u) | u64(disc.word.x));
        }
        xy.x += stride;
        if xy.x > high.x {
            xy = vec2f(low.x, xy.y + stride);
        }
    }
}
