// How the role `visibility` packs a pixel's triangle.
#import tables/objects

// An id's first word is the object + 1 from bit `id_shift` up, then the triangle, then whether its
// front is seen. If they do not fit, the object + 1 is the second word.
const WIDE_IDS = 31u;

@group(0) var<uniform> id_shift: u32;

fn pack_triangle(id: TriangleId) -> vec2u {
    let above = select((id.object + 1u) << id_shift, 0u, id_shift == WIDE_IDS);
    return vec2u(above | (id.triangle << 1u) | u32(id.front), id.object + 1u);
}

fn unpack_triangle(words: vec2u) -> TriangleId {
    let below = words.x & ((1u << id_shift) - 1u);
    return TriangleId(((words.x >> id_shift) | words.y) - 1u, below >> 1u, (below & 1u) == 1u);
}
