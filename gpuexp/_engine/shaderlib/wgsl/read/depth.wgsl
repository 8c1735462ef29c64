#import view
#import read/sampler

@group(0) var depth_texture: texture_depth_2d;

// 0 where nothing was drawn.
fn stored_depth(uv: vec2f) -> f32 {
    return textureLoad(depth_texture, texel_at(uv, textureDimensions(depth_texture)), 0);
}

// The distance along the view direction, in the scene's units. The background is at the far plane.
fn read_depth(uv: vec2f) -> f32 {
    return -view_position(uv, stored_depth(uv)).z;
}
