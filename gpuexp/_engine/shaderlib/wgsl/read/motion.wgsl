#import read/depth

@group(0) var motion_texture: texture_2d<f32>;

// How many pixels this point has moved in the last sixtieth of a second, right and down.
fn read_motion(uv: vec2f) -> vec2f {
    if stored_depth(uv) > 0.0 {
        return textureLoad(motion_texture, texel_at(uv, textureDimensions(motion_texture)), 0).xy;
    }
    // The background is infinitely far away, so only the camera's turning moves it.
    let before = view.previous_clip_from_world * vec4f(ray_through(uv), 0.0);
    return select(vec2f(0.0), (uv - uv_of(before)) * view.size, before.w > 1e-3);
}
