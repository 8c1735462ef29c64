// Where each object's triangles are. `object_table` in graph/scene_tables.py packs the texels.

const NO_BIN = 0xffffffffu;
const NO_OBJECT = 0xffffffffu;

// It is a texture because a stage may have only eight storage buffers.
@group(0) var object_table: texture_2d<u32>;

struct TriangleId {
    object: u32,
    triangle: u32, // counted from its mesh's first
    front: bool,
}

fn object_entry(object: u32) -> vec2u {
    return textureLoad(object_table, vec2u(object & 4095u, object >> 12u), 0).xy;
}

fn first_vertex_of(object: u32) -> u32 {
    return object_entry(object).x >> 10u;
}

fn first_triangle_of(object: u32) -> u32 {
    return object_entry(object).y >> 4u;
}

fn object_bin(object: u32) -> u32 {
    if any(vec2u(object & 4095u, object >> 12u) >= textureDimensions(object_table)) {
        return NO_BIN;
    }
    let entry = object_entry(object);
    return select(NO_BIN, entry.x & 1023u, (entry.y & 8u) != 0u);
}

fn object_culls(object: u32, front: bool) -> bool {
    return (object_entry(object).y & select(1u, 2u, front)) != 0u;
}

fn object_has_cutout(object: u32) -> bool {
    return (object_entry(object).y & 4u) != 0u;
}
