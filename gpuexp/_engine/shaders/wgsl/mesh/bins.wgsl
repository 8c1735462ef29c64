// Which materials' kernel each pixel is for.
#import mesh/triangles

const NO_BIN = 0xffffffffu;

@group(0) var triangle_ids: texture_2d<u32>;
@group(0) var<uniform> current_bin: u32;

fn id_at(xy: vec2u) -> TriangleId {
    return decode_id(textureLoad(triangle_ids, xy, 0).xy);
}

fn bin_at(xy: vec2u) -> u32 {
    if any(xy >= textureDimensions(triangle_ids)) {
        return NO_BIN;
    }
    let object = id_at(xy).object;
    if object == NO_BIN {
        return NO_BIN;
    }
    return object_entry(object) & ((1u << BIN_BITS) - 1u);
}
