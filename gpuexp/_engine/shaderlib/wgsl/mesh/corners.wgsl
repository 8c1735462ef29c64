// The vertex stage's way to a triangle's id, which needs no primitive index.
//
// In the index buffer that is drawn, each triangle's first corner is FIRST_CORNER + the triangle's
// number. Flat outputs come from that corner. The other two stay shared with their neighbours.
#import mesh/objects
#import tables/ids
#import vertices

const FIRST_CORNER = 1u << 30u;

override BASE_VERTEX: bool = true; // some draw has one, so that its vertices have no owners

struct Corner {
    vertex: VertexIn,
    object: u32,
    id: vec2u,
}

fn corner_at(index: u32, instance: u32) -> Corner {
    var place = index;
    var triangle = 0u;
    if index >= FIRST_CORNER {
        var base = 0u;
        if BASE_VERTEX {
            base = first_vertex_of(instance);
        }
        triangle = index - FIRST_CORNER - base;
        place = base + vertex_indices[3u * triangle];
    }
    let vertex = vertex_at(place);
    let object = instance + vertex.owner;
    var id = vec2u();
    if index >= FIRST_CORNER {
        id = pack_triangle(TriangleId(object, triangle - first_triangle_of(object), false));
    }
    return Corner(vertex, object, id);
}

fn clip_of(corner: Corner) -> vec4f {
    let position = world_point(corner.vertex, corner.object, false).position;
    return view.clip_from_relative * vec4f(position, 1.0);
}
