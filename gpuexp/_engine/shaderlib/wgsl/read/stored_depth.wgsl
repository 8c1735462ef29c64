// Depth that a kernel has stored. See ir/stored_depth.py.
@group(0) var depth_texture: texture_2d<f32>;

fn depth_texel(xy: vec2u) -> f32 {
    return textureLoad(depth_texture, xy, 0).x;
}
