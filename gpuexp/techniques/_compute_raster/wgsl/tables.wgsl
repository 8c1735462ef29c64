// What the kernels that draw one round of one view share. work.py makes the tables.

const CLUSTER = 64u; // triangles
const NONE = 0xffffffffu;

// Places in `counts`. It starts with the two words of the triangles that were drawn.
const RECORDS = 2u;
const JOBS = 3u;
const POSTPONED = 4u; // and on, for each bin

// An object's flags.
const CULLS_BACK = 1u;
const CULLS_FRONT = 2u;
const CLOCKWISE = 4u;
const BIASED = 8u;

struct Round {
    size: vec2u,
    biases: vec2f,
    number: u32,
    is_last: u32,
    segments: u32,
    meshes: u32,
    record_room: u32,
    job_room: u32,
    solid_bin: u32, // whose dispatch draws the large triangles that are not cut out
    bins: u32,
}

// One draw of the list, for one bin.
struct Segment {
    draw: u32,
    first_listed: u32,
    first_cluster: u32,
    clusters: u32,
    first_triangle: u32, // of its mesh
}

struct BinRange {
    first_segment: u32,
    end_segment: u32,
    first_postponed: u32,
    postponed_room: u32,
}

struct Cluster {
    center: vec3f,
    count: u32,
    extent: vec3f,   // negative if its vertices move
    rank_shift: u32, // from a triangle's number to its rank within the object
    cone: vec2u,     // half floats: its mean normal, and the sine of the widest angle to that
    padding: vec2u,
}

// A triangle on the screen, in 1/256 of a pixel from the first pixel's centre. It winds clockwise.
struct Snapped {
    a: vec2i,
    b: vec2i,
    c: vec2i,
    rank: vec2u,      // two words of twice its rank, + 1 if its front is seen
    depths: vec3f,
    object: u32,
    triangle: u32,
    bin: u32,         // of the dispatch that draws it, if it is large
    band_rows: u32,
    is_biased: u32,
}

@group(0) @binding(0) var<storage> this_round: Round;
@group(0) @binding(1) var<storage> segments: array<Segment>;
@group(0) @binding(2) var<storage> bin_ranges: array<BinRange>;
@group(0) @binding(3) var<storage> clusters: array<Cluster>;
@group(0) @binding(4) var<storage> cluster_triangles: array<u32>;
@group(0) @binding(5) var<storage> ranks: array<vec2u>; // each object's first unit, and its flags
@group(0) @binding(6) var<storage> listed_objects: array<u32>;
@group(0) @binding(7) var<storage> listed_arguments: array<u32>;
@group(0) @binding(8) var<storage, read_write> counts: array<atomic<u32>>;
// For each segment, the clusters of all instances in those before it.
@group(0) @binding(9) var<storage, read_write> starts: array<u32>;
// The object and the number of each cluster that last frame's depth hides.
@group(0) @binding(10) var<storage, read_write> postponed: array<vec2u>;
// Large triangles, and a job for each of their bands of rows but the first.
@group(0) @binding(11) var<storage, read_write> records: array<Snapped>;
@group(0) @binding(12) var<storage, read_write> jobs: array<u32>;
