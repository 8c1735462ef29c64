@group(1) var<storage> materials: array<Material>;

fn material_of(vertex: VertexIn, object: u32) -> u32 {
    return objects[object].material;
}

fn material_index(interpolated: u32) -> u32 {
    return interpolated;
}
