#import mesh/corners
#import mesh/material

struct Varyings {
    @builtin(position) @invariant clip: vec4f,
    @location(0) uv_and_alpha: vec3f,
    @location(1) @interpolate(flat) id_and_material: vec3u,
}

@vertex
fn vertex_main(@builtin(vertex_index) index: u32, instance: Instance) -> Varyings {
    let corner = corner_at(index, instance.index);
    let m = material_of(corner.vertex, corner.object);
    let uv = transformed_uv(m, MAP_KIND_BASE, corner.vertex.uv);
    let alpha = corner.vertex.color.a * materials[m].color.a;
    return Varyings(clip_of(corner), vec3f(uv, alpha), vec3u(corner.id, m));
}

@fragment
fn fragment_main(in: Varyings, @builtin(front_facing) is_front: bool) -> @location(0) vec2u {
    let m = material_index(in.id_and_material.z);
    if is_cut_out(m, in.uv_and_alpha.z * map_value(m, MAP_KIND_BASE, in.uv_and_alpha.xy).a) {
        discard;
    }
    return in.id_and_material.xy | vec2u(u32(is_front), 0u);
}
