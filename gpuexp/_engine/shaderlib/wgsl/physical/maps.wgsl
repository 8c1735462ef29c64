// The maps that only a physical material has.

fn with_physical_uvs(start: Varyings, m: u32, sets: vec4f) -> Varyings {
    var out = start;
    out.specular_uvs = uv_pair(m, PHYSICAL_MAP_SPECULAR, PHYSICAL_MAP_SPECULAR_COLOR, sets);
    out.coat_uvs = uv_pair(m, PHYSICAL_MAP_COAT, PHYSICAL_MAP_COAT_ROUGHNESS, sets);
    out.coat_normal_uv = transformed_uv(m, PHYSICAL_MAP_COAT_NORMAL, sets);
    out.sheen_uvs = uv_pair(m, PHYSICAL_MAP_SHEEN_COLOR, PHYSICAL_MAP_SHEEN_ROUGHNESS, sets);
    out.volume_uvs = uv_pair(m, PHYSICAL_MAP_TRANSMISSION, PHYSICAL_MAP_THICKNESS, sets);
    return out;
}

// Of those that the G-buffer takes in.
fn physical_uv(in: Varyings, kind: u32) -> vec2f {
    switch kind {
        case PHYSICAL_MAP_SPECULAR: { return in.specular_uvs.xy; }
        case PHYSICAL_MAP_SPECULAR_COLOR: { return in.specular_uvs.zw; }
        default: { return in.uv; }
    }
}

fn mapped_specular(m: u32, in: Varyings) -> vec3f {
    let strength = map_value(m, PHYSICAL_MAP_SPECULAR, in.specular_uvs.xy).a;
    let tint = map_color(m, PHYSICAL_MAP_SPECULAR_COLOR, in.specular_uvs.zw, MATERIAL_FLAG_ENCODED_SPECULAR);
    return min(materials[m].head_on * tint.rgb, vec3f(1.0)) * materials[m].specular_strength * strength;
}
