// A material's maps and factors at one fragment. `m` indexes `materials`, however they are bound.
#import struct/Map
#import struct/Material
#import enum/MapKind
#import enum/MaterialFlag
#import maps

override MAPS: u32 = 0;
override CUTOUT: bool = false;

fn uses_map(kind: u32) -> bool {
    return ((MAPS >> kind) & 1u) == 1u;
}

fn has_flag(m: u32, flag: u32) -> bool {
    return (materials[m].flags & flag) != 0u;
}

fn map_uv(m: u32, kind: u32, uvs: vec4f) -> vec2f {
    let uv = vec3f(select(uvs.xy, uvs.zw, materials[m].maps[kind].uv_set == 1u), 1.0);
    return vec2f(dot(materials[m].maps[kind].u, uv), dot(materials[m].maps[kind].v, uv));
}

// Sampling and then selecting keeps control flow uniform where only some of a batch has the map.
fn map_value(m: u32, kind: u32, uvs: vec4f) -> vec4f {
    if !uses_map(kind) {
        return vec4f(1.0);
    }
    let layer = materials[m].maps[kind].layer;
    return select(sample_map(kind, m, map_uv(m, kind, uvs), layer), vec4f(1.0), layer < 0.0);
}

fn base_color(m: u32, uvs: vec4f, vertex_color: vec4f) -> vec4f {
    return materials[m].color * vertex_color * map_value(m, MAP_KIND_BASE, uvs);
}

fn emitted(m: u32, uvs: vec4f) -> vec3f {
    return materials[m].emissive * map_value(m, MAP_KIND_EMISSIVE, uvs).rgb;
}

fn is_cut_out(m: u32, alpha: f32) -> bool {
    return CUTOUT && (alpha < materials[m].cutoff) != has_flag(m, MATERIAL_FLAG_KEEP_BELOW_CUTOFF);
}

fn coverage(m: u32, alpha: f32) -> f32 {
    return select(saturate(alpha), 1.0, has_flag(m, MATERIAL_FLAG_IGNORE_ALPHA));
}
