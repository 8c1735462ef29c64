@group(0) @binding(0) var mask_texture: texture_2d<f32>;

// Unfiltered, because a mix of two colours may stand for a third rate. Clear counts as black.
fn mask(pixel: Pixel) -> vec3f {
    let color = textureLoad(mask_texture, texel_at(pixel.uv, textureDimensions(mask_texture)), 0);
    return color.rgb * color.a;
}
