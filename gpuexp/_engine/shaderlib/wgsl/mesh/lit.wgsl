// The vertex stage and the surface of the passes that light a mesh. Gradients across the screen
// come from mesh/quads, or in compute from tables/materials.
#import color
#import surface
#import enum/PhysicalMap
#import mesh/objects
#import mesh/material
#import mesh/wire_vertex
#import varyings
#import optional/maps
#import optional/material

override MOTION: bool = false;
override FRAGMENT: bool = false; // a user's WGSL is given a Fragment

const UNMAPPED = 99u; // in the place of a map's kind, for the first UV set as it is

struct Fragment {
    xy: vec2f,       // in pixels
    depth: f32,      // as the depth buffer holds it
    position: vec3f,
    normal: vec3f,   // of the side that is seen
    uv: vec2f,
    object: u32,
    front: bool,
    position_dx: vec3f, // from this pixel to the next, in a fragment shader and in compute alike
    position_dy: vec3f,
    uv_dx: vec2f,
    uv_dy: vec2f,
    varyings: Varyings,
}

fn standard_project(position: vec3f, normal: vec3f) -> vec4f {
    return view.clip_from_relative * vec4f(to_relative(position), 1.0);
}

@vertex
fn vertex_main(vertex: VertexIn, instance: Instance) -> VertexOutput {
    let object = instance.index + vertex.owner;
    return to_output(varyings_of(vertex, object));
}

fn varyings_of(vertex: VertexIn, object: u32) -> Varyings {
    let point = world_point(vertex, object, false);
    var out: Varyings;
    out.clip = hooked_project(shaded_point(point.position), unit(point.normal));
    if WIREFRAME > 0.0 {
        out.corner = wire_corner(vertex);
        out.clip = wire_clip(out.clip);
    }
    out.position = point.position;
    out.uv = vertex.uv.xy;
    out.object = object;
    if uses_map(MAP_KIND_NORMAL) || uses_map(PHYSICAL_MAP_COAT_NORMAL) {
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
        out.previous_clip = (view.previous_clip_from_relative * vec4f(before, 1.0)).xyw;
    }
    let marks = objects[object].marks | select(0u, MARK_LAYERED, has_flag(m, MATERIAL_FLAG_LAYERED));
    let flags = objects[object].receives_shadow | (marks << 1u);
    out.ids = vec2u(m, flags);
    return with_physical_uvs(out, m, vertex.uv);
}

fn motion_of(in: Varyings) -> vec2f {
    if !MOTION {
        return vec2f(0.0);
    }
    return motion_from(in.clip.xy, in.previous_clip);
}

// `normal` is that of the front face. Without tangents, the frame comes from the UV gradients.
fn mapped_normal(m: u32, in: Varyings, normal: vec3f, kind: u32, uv: vec2f, strength: vec2f) -> vec3f {
    let texel = map_value(m, kind, uv).xyz * 2.0 - 1.0;
    let steps = position_gradients(in);
    let uv_steps = uv_gradients(kind, uv);
    let across_x = cross(steps[1], normal);
    let across_y = cross(normal, steps[0]);
    let facing = sign(dot(across_x, steps[0]));
    let along_u = across_x * uv_steps[0].x + across_y * uv_steps[1].x;
    let along_v = across_x * uv_steps[0].y + across_y * uv_steps[1].y;
    let scale = facing * inverseSqrt(max(max(dot(along_u, along_u), dot(along_v, along_v)), 1e-36));

    let given = abs(in.tangent.w) > 0.5;
    let tangent = select(along_u * scale, in.tangent.xyz, given);
    let bitangent = select(-along_v * scale, unit(cross(normal, tangent)) * in.tangent.w, given);
    let slope = texel.xy * strength;
    let mapped = unit(tangent * slope.x + bitangent * slope.y + normal * texel.z);
    return select(mapped, normal, materials[m].maps[kind].layer < 0.0);
}

// That of the front face.
fn geometric_normal(in: Varyings, side: f32) -> vec3f {
    let steps = position_gradients(in);
    let facet = unit(cross(unit(steps[0]), unit(steps[1])));
    let flat_normal = facet * sign(dot(facet, toward_eye(shaded_point(in.position)))) * side;
    return select(unit(in.normal), flat_normal, all(in.normal == vec3f(0.0)));
}

fn surface_at(m: u32, in: Varyings, is_front: bool, albedo: vec3f, mapped: bool) -> Surface {
    let side = select(-1.0, 1.0, is_front);
    let geometric = geometric_normal(in, side);
    var surface: Surface;
    surface.albedo = saturate(albedo);
    surface.normal = geometric * side;
    if mapped && uses_map(MAP_KIND_NORMAL) {
        surface.normal = mapped_normal(m, in, geometric, MAP_KIND_NORMAL, in.shape_uvs.xy, materials[m].normal_scale) * side;
    }
    surface.occlusion = 1.0;
    if mapped && uses_map(MAP_KIND_OCCLUSION) {
        let occlusion = map_value(m, MAP_KIND_OCCLUSION, in.shape_uvs.zw).r;
        surface.occlusion = mix(1.0, occlusion, materials[m].occlusion);
    }
    surface.specular = materials[m].specular;
    var finish = vec3f(1.0);
    if mapped {
        surface.specular = mapped_specular(m, in);
        surface.emissive = emitted(m, in.uvs);
        let roughness = map_value(m, MAP_KIND_ROUGHNESS, in.finish_uvs.xy);
        finish = vec3f(roughness.rg, map_value(m, MAP_KIND_METALNESS, in.finish_uvs.zw).b);
    } else if !uses_map(MAP_KIND_EMISSIVE) || materials[m].maps[MAP_KIND_EMISSIVE].layer < 0.0 {
        surface.emissive = materials[m].emissive;
    }
    surface.environment = materials[m].environment;
    surface.reflection = materials[m].reflection;
    surface.receives_shadow = in.ids.y & 1u;
    surface.marks = in.ids.y >> 1u;
    return finish_surface(surface, m, finish, albedo, geometric);
}

fn fragment_of(in: Varyings, is_front: bool) -> Fragment {
    let side = select(-1.0, 1.0, is_front);
    let normal = geometric_normal(in, side) * side;
    let steps = position_gradients(in);
    let uv_steps = uv_gradients(UNMAPPED, in.uv);
    return Fragment(
        in.clip.xy, in.clip.z, in.position + view.origin, normal, in.uv, in.object, is_front,
        steps[0], steps[1], uv_steps[0], uv_steps[1], in,
    );
}

fn material_color(in: Fragment) -> vec4f {
    return base_color(material_index(in.varyings.ids.x), in.varyings.uvs, in.varyings.color);
}

fn standard_material(in: Fragment) -> Surface {
    let m = material_index(in.varyings.ids.x);
    let base = surface_at(m, in.varyings, in.front, material_color(in).rgb, true);
    return with_layers(base, m, in.varyings, in.front);
}

fn unmapped_material(in: Fragment) -> Surface {
    let m = material_index(in.varyings.ids.x);
    return surface_at(m, in.varyings, in.front, in.varyings.color.rgb, false);
}

// What a user's function returns is kept to what the G-buffer can hold.
fn chosen_surface(m: u32, in: Varyings, is_front: bool, albedo: vec3f) -> Surface {
    if !FRAGMENT {
        return surface_at(m, in, is_front, albedo, true);
    }
    var surface = hooked_material(fragment_of(in, is_front));
    surface.albedo = saturate(surface.albedo);
    surface.specular = saturate(surface.specular);
    surface.normal = unit(surface.normal);
    surface.marks = in.ids.y >> 1u;
    return surface;
}
