#import view
#import read/sampler
#import depth_texture

// 0 where nothing was drawn.
fn stored_depth(uv: vec2f) -> f32 {
    return depth_texel(texel_at(uv, textureDimensions(depth_texture)));
}

// The distance along the view direction, in the scene's units. The background is at the far plane.
fn read_depth(uv: vec2f) -> f32 {
    return -view_position(uv, stored_depth(uv)).z;
}
