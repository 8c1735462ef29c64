// The material at a point of a triangle of the current bin: the vertex stage, the interpolation
// and the gradients that a rasteriser would give.
#import tables/geometry
#import mesh/lit
#import mesh/arrays
#import tables/family

struct Triangle {
    clip: mat3x4f,
    front: bool,
    a: Varyings,
    b: Varyings,
    c: Varyings,
}

struct VisibleSurface {
    surface: Surface,
    motion: vec2f,
}

struct Cutout {
    corners: mat3x3f, // the base map's coordinates, and alpha
    material: u32,
    applies: bool,
}

// How the varyings change from this pixel to the next on the right, and to the next below.
var<private> per_x: Varyings;
var<private> per_y: Varyings;
var<private> smooth_normal: vec3f;
var<private> toward_quad: vec2f; // 1 or -1: where the pixel's neighbours in its 2x2 quad lie

fn load_triangle(id: TriangleId) -> Triangle {
    let corners = triangle_vertices(id.object, id.triangle);
    let a = varyings_of(vertex_of(id.object, corners.x), id.object);
    let b = varyings_of(vertex_of(id.object, corners.y), id.object);
    let c = varyings_of(vertex_of(id.object, corners.z), id.object);
    return Triangle(mat3x4f(a.clip, b.clip, c.clip), id.front, a, b, c);
}

fn triangle_surface(triangle: Triangle, weights: Barycentrics, xy: vec2u) -> VisibleSurface {
    var in = interpolate(triangle.a, triangle.b, triangle.c, 1.0, weights.at.yz);
    in.clip = vec4f(vec2f(xy) + 0.5, in.clip.z / in.clip.w, 1.0 / in.clip.w);
    per_x = interpolate(triangle.a, triangle.b, triangle.c, 0.0, weights.per_x.yz);
    per_y = interpolate(triangle.a, triangle.b, triangle.c, 0.0, weights.per_y.yz);
    smooth_normal = in.normal;
    toward_quad = 1.0 - 2.0 * vec2f(xy & vec2u(1u));

    let m = material_index(in.ids.x);
    let albedo = base_color(m, in.uvs, in.color).rgb;
    return VisibleSurface(chosen_surface(m, in, triangle.front, albedo), motion_of(in));
}

// The texel of `glow`: the light that the material itself gives off, exposed.
fn triangle_glow(triangle: Triangle, weights: Barycentrics) -> vec4f {
    let in = interpolate(triangle.a, triangle.b, triangle.c, 1.0, weights.at.yz);
    per_x = interpolate(triangle.a, triangle.b, triangle.c, 0.0, weights.per_x.yz);
    per_y = interpolate(triangle.a, triangle.b, triangle.c, 0.0, weights.per_y.yz);
    let m = material_index(in.ids.x);
    let light = storable(emitted(m, in.uvs) * view.exposure);
    return vec4f(light, 1.0) * coverage(m, base_color(m, in.uvs, in.color).a);
}

fn cutout_corner(object: u32, number: u32, m: u32) -> vec3f {
    let vertex = vertex_of(object, number);
    return vec3f(transformed_uv(m, MAP_KIND_BASE, vertex.uv), vertex.color.a * materials[m].color.a);
}

fn load_cutout(object: u32, triangle: u32) -> Cutout {
    if !CUTOUT || !object_has_cutout(object) {
        return Cutout();
    }
    let m = objects[object].material;
    let corners = triangle_vertices(object, triangle);
    let a = cutout_corner(object, corners.x, m);
    let b = cutout_corner(object, corners.y, m);
    return Cutout(mat3x3f(a, b, cutout_corner(object, corners.z, m)), m, true);
}

fn is_cut_away(cutout: Cutout, weights: Barycentrics) -> bool {
    if !CUTOUT || !cutout.applies {
        return false;
    }
    per_x.uvs = (cutout.corners * weights.per_x).xyxy;
    per_y.uvs = (cutout.corners * weights.per_y).xyxy;
    let here = cutout.corners * weights.at;
    return is_cut_out(cutout.material, here.z * map_value(cutout.material, MAP_KIND_BASE, here.xy).a);
}

fn position_gradients(in: Varyings) -> mat2x3f {
    return mat2x3f(per_x.position, per_y.position);
}

// A difference of unit normals, as in a quad: a derivative has no bound on a tiny triangle.
fn normal_gradients(geometric: vec3f) -> mat2x3f {
    let here = unit(smooth_normal);
    return mat2x3f(
        (unit(smooth_normal + per_x.normal * toward_quad.x) - here) * toward_quad.x,
        (unit(smooth_normal + per_y.normal * toward_quad.y) - here) * toward_quad.y,
    );
}

fn uv_gradients(kind: u32, uv: vec2f) -> mat2x2f {
    return mat2x2f(uv_of_map(per_x, kind), uv_of_map(per_y, kind));
}

fn uv_of_map(in: Varyings, kind: u32) -> vec2f {
    switch kind {
        case MAP_KIND_BASE: { return in.uvs.xy; }
        case MAP_KIND_EMISSIVE: { return in.uvs.zw; }
        case MAP_KIND_NORMAL: { return in.shape_uvs.xy; }
        case MAP_KIND_OCCLUSION: { return in.shape_uvs.zw; }
        case MAP_KIND_ROUGHNESS: { return in.finish_uvs.xy; }
        case MAP_KIND_METALNESS: { return in.finish_uvs.zw; }
        default: { return physical_uv(in, kind); }
    }
}

fn sample_layer(map: texture_2d_array<f32>, map_sampler: sampler, kind: u32, uv: vec2f, layer: f32) -> vec4f {
    let steps = uv_gradients(kind, uv) * exp2(view.mip_bias);
    return textureSampleGrad(map, map_sampler, uv, i32(layer), steps[0], steps[1]);
}
