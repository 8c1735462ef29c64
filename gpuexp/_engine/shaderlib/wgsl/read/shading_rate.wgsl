// A texel for each tile: the logarithm of a block's width, above two bits for that of its height.
#import view
#import read/sampler

@group(0) var rate_texture: texture_2d<u32>;

fn read_shading_rate(uv: vec2f) -> vec2u {
    // Tiles have 8 or 16 pixels a side. Where both give as many tiles, there is only one.
    let size = vec2u(view.size);
    let side = select(16u, 8u, all(textureDimensions(rate_texture) == (size + 7u) / 8u));
    let code = textureLoad(rate_texture, texel_at(uv, size) / side, 0).x;
    return vec2u(1u) << (vec2u(code >> 2u, code) & vec2u(3u));
}
