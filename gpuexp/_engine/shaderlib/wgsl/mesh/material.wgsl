// A material's maps and factors at one fragment. `m` indexes `materials`, however they are bound.
#import struct/Map
#import struct/Material
#import enum/MapKind
#import enum/MaterialFlag
#import color
#import maps

override MAPS: u32 = 0;
override CUTOUT: bool = false;
override PLAIN_UVS: bool = false; // no map has a transform, or the second UV set

fn uses_map(kind: u32) -> bool {
    return ((MAPS >> kind) & 1u) == 1u;
}

fn has_flag(m: u32, flag: u32) -> bool {
    return (materials[m].flags & flag) != 0u;
}

// The vertex stage applies texture transforms. A fragment that exists only to give its neighbours
// their gradients may read zeros from a storage buffer, as it does on lavapipe.
fn transformed_uv(m: u32, kind: u32, sets: vec4f) -> vec2f {
    if !uses_map(kind) {
        return vec2f(0.0);
    }
    if PLAIN_UVS {
        return sets.xy;
    }
    let map = materials[m].maps[kind];
    let uv = vec3f(select(sets.xy, sets.zw, map.uv_set == 1u), 1.0);
    return vec2f(dot(map.u, uv), dot(map.v, uv));
}

fn uv_pair(m: u32, first: u32, second: u32, sets: vec4f) -> vec4f {
    return vec4f(transformed_uv(m, first, sets), transformed_uv(m, second, sets));
}

// Sampling and then selecting keeps control flow uniform where only some of a batch has the map.
fn map_value(m: u32, kind: u32, uv: vec2f) -> vec4f {
    if !uses_map(kind) {
        return vec4f(1.0);
    }
    let layer = materials[m].maps[kind].layer;
    return select(sample_map(kind, m, uv, layer), vec4f(1.0), layer < 0.0);
}

fn map_color(m: u32, kind: u32, uv: vec2f, encoded_flag: u32) -> vec4f {
    let value = map_value(m, kind, uv);
    if !uses_map(kind) {
        return value;
    }
    return vec4f(select(value.rgb, srgb_to_linear(value.rgb), has_flag(m, encoded_flag)), value.a);
}

// `color_uvs` are those of the base and the emissive map.
fn base_color(m: u32, color_uvs: vec4f, tint: vec4f) -> vec4f {
    return tint * map_color(m, MAP_KIND_BASE, color_uvs.xy, MATERIAL_FLAG_ENCODED_BASE);
}

fn emitted(m: u32, color_uvs: vec4f) -> vec3f {
    let map = map_color(m, MAP_KIND_EMISSIVE, color_uvs.zw, MATERIAL_FLAG_ENCODED_EMISSIVE);
    return materials[m].emissive * map.rgb;
}

fn is_cut_out(m: u32, alpha: f32) -> bool {
    return CUTOUT && (alpha < materials[m].cutoff) != has_flag(m, MATERIAL_FLAG_KEEP_BELOW_CUTOFF);
}

fn coverage(m: u32, alpha: f32) -> f32 {
    return select(saturate(alpha), 1.0, has_flag(m, MATERIAL_FLAG_IGNORE_ALPHA));
}
