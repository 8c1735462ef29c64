// What a pass that draws triangles' ids shares with the kernels that read them.
// graph/_triangle_ids.py makes the data.

// An id's first word is the object's row + 1 from bit `id_shift` up, then the triangle's place in
// its index buffer, then whether its front is seen. If they do not fit, the row + 1 is the second.
const WIDE_IDS = 31u;
const BIN_BITS = 10u;

@group(0) var<uniform> id_shift: u32;
// A texel for each object: its mesh's first vertex, above the bits of its material bin. It is a
// texture because a stage may have only eight storage buffers.
@group(0) var object_table: texture_2d<u32>;

struct TriangleId {
    object: u32,
    triangle: u32,
    front: bool,
}

fn encode_id(object: u32, triangle: u32) -> vec2u {
    let above = select((object + 1u) << id_shift, 0u, id_shift == WIDE_IDS);
    return vec2u(above | (triangle << 1u), object + 1u);
}

fn decode_id(words: vec2u) -> TriangleId {
    let below = words.x & ((1u << id_shift) - 1u);
    return TriangleId(((words.x >> id_shift) | words.y) - 1u, below >> 1u, (below & 1u) == 1u);
}

fn object_entry(object: u32) -> u32 {
    return textureLoad(object_table, vec2u(object & 4095u, object >> 12u), 0).x;
}

fn first_vertex_of(object: u32) -> u32 {
    return object_entry(object) >> BIN_BITS;
}
