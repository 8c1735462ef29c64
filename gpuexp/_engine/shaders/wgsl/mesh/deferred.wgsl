// A pixel's surface from its triangle's id: the vertex stage, the interpolation and the gradients
// that a rasteriser would give, in compute.
#import mesh/lit
#import mesh/bins
#import mesh/arrays
#import deferred_parts
#import vertices

struct VisibleSurface {
    surface: Surface,
    motion: vec2f,
}

// How the varyings change from this pixel to the next on the right, and to the next below.
var<private> per_x: Varyings;
var<private> per_y: Varyings;
var<private> smooth_normal: vec3f;
var<private> toward_quad: vec2f; // 1 or -1: where the pixel's neighbours in its 2x2 quad lie

struct Barycentrics {
    at: vec3f,
    per_x: vec3f,
    per_y: vec3f,
}

// In homogeneous coordinates, with no division by a corner's w, which may be behind the eye.
// Moving the pixel to the origin first keeps the precision of small triangles.
fn barycentrics(a: vec4f, b: vec4f, c: vec4f, ndc: vec2f, pixel: vec2f) -> Barycentrics {
    let w = vec3f(a.w, b.w, c.w);
    let x = vec3f(a.x, b.x, c.x) - ndc.x * w;
    let y = vec3f(a.y, b.y, c.y) - ndc.y * w;
    let edges = cross(x, y);
    let total = edges.x + edges.y + edges.z;
    if abs(total) < 1e-36 {
        return Barycentrics(vec3f(1.0 / 3.0), vec3f(), vec3f());
    }
    // The rasteriser rounds corners, so a pixel of a sliver can lie many widths outside it.
    let inside = max(edges / total, vec3f(0.0));
    let at = inside / max(inside.x + inside.y + inside.z, 1e-6);
    let along_x = cross(y, w) * (pixel.x / total);
    let along_y = cross(w, x) * (pixel.y / total);
    return Barycentrics(
        at,
        along_x - at * (along_x.x + along_x.y + along_x.z),
        along_y - at * (along_y.x + along_y.y + along_y.z),
    );
}

fn corner_of(id: TriangleId, corner: u32) -> Varyings {
    let place = first_vertex_of(id.object) + vertex_indices[3u * id.triangle + corner];
    return varyings_of(vertex_at(place), id.object);
}

fn visible_surface(xy: vec2u) -> VisibleSurface {
    let id = id_at(xy);
    let a = corner_of(id, 0u);
    let b = corner_of(id, 1u);
    let c = corner_of(id, 2u);
    let centre = vec2f(xy) + 0.5;
    let size = vec2f(textureDimensions(triangle_ids));
    let weights = barycentrics(a.clip, b.clip, c.clip, ndc_of(centre / size), vec2f(2.0, -2.0) / size);
    var in = interpolate(a, b, c, 1.0, weights.at.yz);
    in.clip = vec4f(centre, in.clip.z / in.clip.w, 1.0 / in.clip.w);
    per_x = interpolate(a, b, c, 0.0, weights.per_x.yz);
    per_y = interpolate(a, b, c, 0.0, weights.per_y.yz);
    smooth_normal = in.normal;
    toward_quad = 1.0 - 2.0 * vec2f(xy & vec2u(1u));

    let m = material_index(in.ids.x);
    let albedo = base_color(m, in.uvs, in.color).rgb;
    return VisibleSurface(chosen_surface(m, in, id.front, albedo), motion_of(in));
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
