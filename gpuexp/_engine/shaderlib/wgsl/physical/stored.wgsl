@group(0) var layers_texture: texture_2d<u32>;

fn with_stored_layers(start: Surface, uv: vec2f) -> Surface {
    var surface = start;
    let texel = textureLoad(layers_texture, texel_at(uv, textureDimensions(layers_texture)), 0);
    // A mesh that ties in depth with the one that shows has left its layers there too.
    surface.layers = unpack_layers(select(vec4u(), texel, (start.marks & MARK_LAYERED) != 0u));
    return surface;
}
