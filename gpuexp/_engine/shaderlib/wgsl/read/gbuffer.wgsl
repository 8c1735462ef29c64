#import surface
#import read/sampler

@group(0) var gbuffer_texture: texture_2d<u32>;

fn stored_surface(uv: vec2f) -> vec4u {
    return textureLoad(gbuffer_texture, texel_at(uv, textureDimensions(gbuffer_texture)), 0);
}
