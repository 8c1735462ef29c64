#import view
#import rate/rate
#import read/sampler

@group(0) var rate_texture: texture_2d<u32>;

// Tiles have 8 or 16 pixels a side. Where both give the same number of tiles, that number is 1.
fn rate_tile_side() -> u32 {
    return select(16u, 8u, all(textureDimensions(rate_texture) == (vec2u(view.size) + 7u) / 8u));
}

fn rate_of_tile(tile: vec2u) -> vec2u {
    return rate_unpack(textureLoad(rate_texture, tile, 0).x);
}

// The width and height, in pixels, of the blocks that share one sample here.
fn read_shading_rate(uv: vec2f) -> vec2u {
    return vec2u(1u) << rate_of_tile(texel_at(uv, vec2u(view.size)) / rate_tile_side());
}
