// Apart from tables/ids, as a pass that draws ids binds all that its modules declare.
#import tables/ids

@group(0) var triangle_ids: texture_2d<u32>;
@group(0) var<uniform> current_bin: u32;

fn visible_triangle(xy: vec2u) -> TriangleId {
    if any(xy >= textureDimensions(triangle_ids)) {
        return TriangleId(NO_OBJECT, 0u, false);
    }
    return unpack_triangle(textureLoad(triangle_ids, xy, 0).xy);
}
