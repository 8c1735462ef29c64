#import mesh/objects

// For each vertex and then each target: the change in position, and the change in normal.
@group(2) var<storage> morph_deltas: array<array<vec4f, 2>>;

fn morph_weight(index: u32, previous: bool) -> f32 {
    return pose_at(index / 12u, previous)[index % 12u / 4u][index % 4u];
}

fn local_point(vertex: VertexIn, object: u32, previous: bool) -> Point {
    var point = Point(vertex.position, vertex.normal.xyz, vertex.tangent);
    for (var morph = 0u; morph < objects[object].morphs; morph++) {
        let weight = morph_weight(objects[object].first_weight + morph, previous);
        point.position += weight * morph_deltas[vertex.first_delta + morph][0].xyz;
        point.normal += weight * morph_deltas[vertex.first_delta + morph][1].xyz;
    }
    let palette = objects[object].palette;
    if palette == 0u {
        return point;
    }
    let bones = palette + vertex.joints;
    let skin = pose_at(bones.x, previous) * vertex.weights.x
        + pose_at(bones.y, previous) * vertex.weights.y
        + pose_at(bones.z, previous) * vertex.weights.z
        + pose_at(bones.w, previous) * vertex.weights.w;
    return transformed(point, skin);
}
