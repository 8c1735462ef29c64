@group(0) var layers_texture: texture_2d<u32>;

fn with_stored_layers(start: Surface, uv: vec2f) -> Surface {
    var surface = start;
    surface.layers = unpack_layers(textureLoad(layers_texture, texel_at(uv, textureDimensions(layers_texture)), 0));
    return surface;
}
