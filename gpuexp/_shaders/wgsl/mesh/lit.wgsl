// The vertex stage and the surface of the passes that light a mesh.
#import color
#import surface
#import mesh/objects
#import mesh/material
#import varyings

override MOTION: bool = false;

@vertex
fn vertex_main(vertex: VertexIn, @builtin(instance_index) instance: u32) -> VertexOutput {
    let object = instance + vertex.owner;
    let point = world_point(vertex, object, false);
    var out: Varyings;
    out.clip = view.clip_from_world * vec4f(point.position, 1.0);
    out.position = point.position;
    if uses_map(MAP_KIND_NORMAL) {
        out.tangent = vec4f(unit(point.tangent.xyz), point.tangent.w);
    }
    let m = material_of(vertex, object);
    // A zero normal asks for flat shading.
    out.normal = select(unit(point.normal), vec3f(0.0), has_flag(m, MATERIAL_FLAG_FLAT));
    out.uvs = uv_pair(m, MAP_KIND_BASE, MAP_KIND_EMISSIVE, vertex.uv);
    out.shape_uvs = uv_pair(m, MAP_KIND_NORMAL, MAP_KIND_OCCLUSION, vertex.uv);
    out.finish_uvs = uv_pair(m, MAP_KIND_ROUGHNESS, MAP_KIND_METALNESS, vertex.uv);
    out.color = vertex.color * materials[m].color;
    if MOTION {
        let before = world_point(vertex, object, true).position;
        out.previous_clip = (view.previous_clip_from_world * vec4f(before, 1.0)).xyw;
    }
    let flags = objects[object].receives_shadow | (objects[object].rate << 1u);
    out.ids = vec2u(m, flags);
    return to_output(out);
}

// `normal` is that of the front face. Without tangents, the frame comes from the UV gradients.
fn mapped_normal(m: u32, in: Varyings, normal: vec3f) -> vec3f {
    let uv = in.shape_uvs.xy;
    let texel = map_value(m, MAP_KIND_NORMAL, uv).xyz * 2.0 - 1.0;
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
    let geometric = select(unit(in.normal), flat_normal, all(in.normal == vec3f(0.0)));

    var surface: Surface;
    surface.albedo = saturate(albedo);
    surface.normal = geometric * side;
    if uses_map(MAP_KIND_NORMAL) {
        surface.normal = mapped_normal(m, in, geometric) * side;
    }
    surface.occlusion = 1.0;
    if uses_map(MAP_KIND_OCCLUSION) {
        let occlusion = map_value(m, MAP_KIND_OCCLUSION, in.shape_uvs.zw).r;
        surface.occlusion = mix(1.0, occlusion, materials[m].occlusion);
    }
    surface.specular = materials[m].specular;
    surface.emissive = emitted(m, in.uvs);
    surface.environment = materials[m].environment;
    surface.reflection = materials[m].reflection;
    surface.receives_shadow = in.ids.y & 1u;
    surface.rate = in.ids.y >> 1u;
    return finish_surface(surface, m, in.finish_uvs, albedo, geometric);
}
