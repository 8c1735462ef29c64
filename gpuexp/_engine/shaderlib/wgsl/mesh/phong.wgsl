fn finish_surface(start: Surface, m: u32, maps: vec3f, albedo: vec3f, geometric: vec3f) -> Surface {
    var surface = start;
    surface.model = materials[m].model;
    surface.metalness = maps.r;
    surface.gloss = materials[m].gloss;
    // An unlit colour travels as emission, which the G-buffer keeps at full precision.
    if surface.model == MODEL_UNLIT {
        let shows_normals = has_flag(m, MATERIAL_FLAG_SHOW_NORMALS);
        surface.emissive = select(albedo * surface.occlusion, geometric * 0.5 + 0.5, shows_normals);
    }
    return surface;
}
