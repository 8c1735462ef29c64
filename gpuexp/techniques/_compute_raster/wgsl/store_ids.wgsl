// Turns each pixel's rank back into its object and its triangle.

// In the order of their ranks.
struct RankedMesh {
    first_unit: u32,
    units: u32, // of each object
    first_object: u32,
    first_level: u32,
}

@group(0) @binding(22) var<storage> ranked_meshes: array<RankedMesh>;
// For each level of a mesh: the rank within the object at which it ends, and its `rank_shift`.
@group(0) @binding(23) var<storage> ranked_levels: array<vec2u>;
@group(0) @binding(24) var ids: texture_storage_2d<ID_FORMAT, write>;

fn triangle_in(word: u64) -> TriangleId {
    let rank = (~word & ((1lu << (33u + UNIT_BITS)) - 1lu)) >> 1u;
    let unit = u32(rank >> UNIT_BITS);
    var low = 0u;
    for (var count = this_round.meshes; count > 1u; count -= count / 2u) {
        low += select(0u, count / 2u, ranked_meshes[low + count / 2u].first_unit <= unit);
    }
    let mesh = ranked_meshes[low];
    let instance = (unit - mesh.first_unit) / mesh.units;
    let within = u32(rank) - ((mesh.first_unit + instance * mesh.units) << UNIT_BITS);
    var level = mesh.first_level;
    while within >= ranked_levels[level].x {
        level++;
    }
    return TriangleId(mesh.first_object + instance, within - ranked_levels[level].y, (word & 1lu) == 0lu);
}

@compute @workgroup_size(16, 16)
fn store_ids(@builtin(global_invocation_id) thread: vec3u) {
    if any(thread.xy >= this_round.size) {
        return;
    }
    let word = atomicLoad(&pixels[place_of(thread.xy)]);
    var id = vec2u();
    if word != 0lu {
        id = pack_triangle(triangle_in(word));
    }
    textureStore(ids, thread.xy, id.xyxy);
    textureStore(depths, thread.xy, vec4f(pixel_depth(place_of(thread.xy))));
}
