@group(1) var<uniform> materials: array<Material, 1>;

fn material_of(vertex: VertexIn, object: u32) -> u32 {
    return 0u;
}

// A constant, so that the compiler sees plain uniforms.
fn material_index(interpolated: u32) -> u32 {
    return 0u;
}
