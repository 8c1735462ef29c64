override SLOTS: u32 = 1;

@group(1) var<uniform> materials: array<Material, SLOTS>;

fn material_of(vertex: VertexIn, object: u32) -> u32 {
    return vertex.slot;
}

fn material_index(interpolated: u32) -> u32 {
    return interpolated;
}
