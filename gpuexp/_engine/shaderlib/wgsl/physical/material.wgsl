// A surface's layers, from its material.

const SMOOTHEST_SHEEN = 0.07; // the least that its visibility term was fitted for

fn with_layers(start: Surface, m: u32, in: Varyings, is_front: bool) -> Surface {
    let side = select(-1.0, 1.0, is_front);
    let geometric = geometric_normal(in, side);
    var layers: Layers;
    layers.coat_normal = geometric * side;
    if uses_map(PHYSICAL_MAP_COAT_NORMAL) {
        let scale = materials[m].coat_normal_scale;
        layers.coat_normal = mapped_normal(m, in, geometric, PHYSICAL_MAP_COAT_NORMAL, in.coat_normal_uv, scale) * side;
    }
    layers.coat = saturate(materials[m].coat * map_value(m, PHYSICAL_MAP_COAT, in.coat_uvs.xy).r);
    let coat_gloss = materials[m].coat_gloss * map_value(m, PHYSICAL_MAP_COAT_ROUGHNESS, in.coat_uvs.zw).g;
    layers.coat_gloss = filtered_roughness(coat_gloss, geometric);

    let tint = map_color(m, PHYSICAL_MAP_SHEEN_COLOR, in.sheen_uvs.xy, MATERIAL_FLAG_ENCODED_SHEEN);
    layers.sheen = saturate(materials[m].sheen * tint.rgb);
    let sheen_gloss = materials[m].sheen_gloss * map_value(m, PHYSICAL_MAP_SHEEN_ROUGHNESS, in.sheen_uvs.zw).a;
    layers.sheen_gloss = clamp(sheen_gloss, SMOOTHEST_SHEEN, 1.0);

    let passing = map_value(m, PHYSICAL_MAP_TRANSMISSION, in.volume_uvs.xy).r;
    layers.transmission = saturate(materials[m].transmission * passing);
    layers.thickness = materials[m].thickness * map_value(m, PHYSICAL_MAP_THICKNESS, in.volume_uvs.zw).g;

    var surface = start;
    surface.layers = layers;
    return surface;
}
