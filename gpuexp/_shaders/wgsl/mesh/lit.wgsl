// The vertex stage and the surface of the passes that light a mesh.
#import color
#import surface
#import mesh/objects
#import mesh/material

override MOTION: bool = false;

struct Varyings {
    @builtin(position) @invariant clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) tangent: vec4f,
    @location(3) uvs: vec4f,
    @location(4) color: vec4f,
    @location(5) previous_clip: vec3f,
    @location(6) @interpolate(flat) ids: vec2u, // the material, and the object's flags
}

@vertex
fn vertex_main(vertex: VertexIn, @builtin(instance_index) instance: u32) -> Varyings {
    let object = instance + vertex.owner;
    let point = world_point(vertex, object, false);
    var out: Varyings;
    out.clip = view.clip_from_world * vec4f(point.position, 1.0);
    out.position = point.position;
    out.normal = unit(point.normal);
    if uses_map(MAP_KIND_NORMAL) {
        out.tangent = vec4f(unit(point.tangent.xyz), point.tangent.w);
    }
    out.uvs = vertex.uv;
    out.color = vertex.color;
    if MOTION {
        let before = world_point(vertex, object, true).position;
        out.previous_clip = (view.previous_clip_from_world * vec4f(before, 1.0)).xyw;
    }
    let flags = objects[object].receives_shadow | (objects[object].rate << 1u);
    out.ids = vec2u(material_of(vertex, object), flags);
    return out;
}

// `normal` is that of the front face. Without tangents, the frame comes from the UV gradients.
fn mapped_normal(m: u32, in: Varyings, normal: vec3f) -> vec3f {
    let texel = map_value(m, MAP_KIND_NORMAL, in.uvs).xyz * 2.0 - 1.0;
    let uv = map_uv(m, MAP_KIND_NORMAL, in.uvs);
    let across_x = cross(dpdy(in.position), normal);
    let across_y = cross(normal, dpdx(in.position));
    let facing = sign(dot(across_x, dpdx(in.position)));
    let along_u = across_x * dpdx(uv.x) + across_y * dpdy(uv.x);
    let along_v = across_x * dpdx(uv.y) + across_y * dpdy(uv.y);
    let scale = facing * inverseSqrt(max(max(dot(along_u, along_u), dot(along_v, along_v)), 1e-36));

    let given = abs(in.tangent.w) > 0.5;
    let tangent = select(along_u * scale, in.tangent.xyz, given);
    let bitangent = select(-along_v * scale, unit(cross(normal, tangent)) * in.tangent.w, given);
    let slope = texel.xy * materials[m].normal_scale;
    let mapped = unit(tangent * slope.x + bitangent * slope.y + normal * texel.z);
    return select(mapped, normal, materials[m].maps[MAP_KIND_NORMAL].layer < 0.0);
}

fn surface_at(m: u32, in: Varyings, is_front: bool, albedo: vec3f) -> Surface {
    let side = select(-1.0, 1.0, is_front);
    let facet = unit(cross(unit(dpdx(in.position)), unit(dpdy(in.position))));
    let flat_normal = facet * sign(dot(facet, toward_eye(in.position))) * side;
    let is_flat = has_flag(m, MATERIAL_FLAG_FLAT) || all(in.normal == vec3f(0.0));
    let geometric = select(unit(in.normal), flat_normal, is_flat);

    var surface: Surface;
    surface.albedo = saturate(albedo);
    surface.normal = geometric * side;
    if uses_map(MAP_KIND_NORMAL) {
        surface.normal = mapped_normal(m, in, geometric) * side;
    }
    let occlusion = map_value(m, MAP_KIND_OCCLUSION, in.uvs).r;
    surface.occlusion = mix(1.0, occlusion, materials[m].occlusion);
    surface.specular = materials[m].specular;
    surface.emissive = emitted(m, in.uvs);
    surface.environment = materials[m].environment;
    surface.reflection = materials[m].reflection;
    surface.receives_shadow = in.ids.y & 1u;
    surface.rate = in.ids.y >> 1u;
    return finish_surface(surface, m, in.uvs, albedo, geometric);
}
