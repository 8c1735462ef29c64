#import view
#import read/gbuffer
#import optional/stored

@group(0) var emissive_texture: texture_2d<f32>;

fn read_surface(uv: vec2f) -> Surface {
    let texel = texel_at(uv, textureDimensions(emissive_texture));
    let emission = unpack_emission(textureLoad(emissive_texture, texel, 0), view.exposure);
    return with_stored_layers(unpack_surface(stored_surface(uv), emission), uv);
}
