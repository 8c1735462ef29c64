// A colour for each cluster of each object.
@group(0) @binding(1) var<storage> first_triangles: array<u32>; // of each object, in `clusters`
@group(0) @binding(2) var<storage> clusters: array<u32>;        // of each triangle

fn color_of(id: TriangleId, weights: Barycentrics) -> vec3f {
    let number = (clusters[first_triangles[id.object] + id.triangle] + 7919u * id.object + 1u) * 0x9e3779b9u;
    return 0.2 + 0.75 * unpack4x8unorm((number ^ (number >> 15u)) * 0x85ebca6bu).gba;
}
