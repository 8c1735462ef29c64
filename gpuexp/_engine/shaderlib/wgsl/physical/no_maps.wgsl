fn with_physical_uvs(start: Varyings, m: u32, sets: vec4f) -> Varyings {
    return start;
}

fn physical_uv(in: Varyings, kind: u32) -> vec2f {
    return in.uv;
}

fn mapped_specular(m: u32, in: Varyings) -> vec3f {
    return materials[m].specular;
}
