// The posed triangles of the current bin. Positions are relative to `view.origin`.
#import tables/objects
#import mesh/objects
#import tables/deform
#import vertices

// A point of a triangle, and how its weights change to the next pixel on the right and below.
struct Barycentrics {
    at: vec3f,
    per_x: vec3f,
    per_y: vec3f,
}

fn triangle_vertices(object: u32, triangle: u32) -> vec3u {
    let at = 3u * (first_triangle_of(object) + triangle);
    return vec3u(vertex_indices[at], vertex_indices[at + 1u], vertex_indices[at + 2u]);
}

fn vertex_of(object: u32, vertex: u32) -> VertexIn {
    return vertex_at(first_vertex_of(object) + vertex);
}

fn vertex_position(object: u32, vertex: u32) -> vec3f {
    return world_point(vertex_of(object, vertex), object, false).position;
}

fn posed_corners(object: u32, triangle: u32, previous: bool) -> mat3x3f {
    let corners = triangle_vertices(object, triangle);
    return mat3x3f(
        world_point(vertex_of(object, corners.x), object, previous).position,
        world_point(vertex_of(object, corners.y), object, previous).position,
        world_point(vertex_of(object, corners.z), object, previous).position,
    );
}

fn triangle_positions(object: u32, triangle: u32) -> mat3x3f {
    return posed_corners(object, triangle, false);
}

fn previous_triangle_positions(object: u32, triangle: u32) -> mat3x3f {
    return posed_corners(object, triangle, true);
}

// In homogeneous coordinates, with no division by a corner's w, which may be behind the eye.
// Moving the pixel to the origin first keeps the precision of small triangles.
fn barycentrics_at(clip: mat3x4f, xy: vec2f, size: vec2f) -> Barycentrics {
    let ndc = ndc_of(xy / size);
    let pixel = vec2f(2.0, -2.0) / size;
    let rows = transpose(clip);
    let w = rows[3];
    let x = rows[0] - ndc.x * w;
    let y = rows[1] - ndc.y * w;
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
