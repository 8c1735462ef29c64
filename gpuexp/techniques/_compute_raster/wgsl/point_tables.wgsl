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

@group(0) @binding(0) var<storage> pieces: array<Piece>;
@group(0) @binding(1) var<storage> range: PointRange;
// Each pixel's depth above its point's rank, inverted, so that the first at a depth wins.
@group(0) @binding(2) var<storage, read_write> pixels: array<atomic<u64>>;

fn pixel_word(depth: f32, rank: u32) -> u64 {
    return (u64(bitcast<u32>(depth)) << 32u) | u64(~rank);
}

fn place_of(xy: vec2u) -> u32 {
    return xy.y * u32(view.size.x) + xy.x;
}

fn is_on_screen(xy: vec2u) -> bool {
    return all(vec2f(xy) < view.size);
}
