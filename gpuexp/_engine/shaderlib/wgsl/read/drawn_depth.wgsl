@group(0) var depth_texture: texture_depth_2d;

fn depth_texel(xy: vec2u) -> f32 {
    return textureLoad(depth_texture, xy, 0);
}
