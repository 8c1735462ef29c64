// All are zero on the background.
#import read/gbuffer

// Blinn-Phong's shininess is given as the roughness that has as wide a highlight.
fn read_roughness(uv: vec2f) -> f32 {
    let surface = unpack_surface(stored_surface(uv), vec4f());
    let of_shininess = pow(2.0 / (surface.gloss + 2.0), 0.25);
    return select(surface.gloss, of_shininess, surface.model == MODEL_PHONG);
}

fn read_metalness(uv: vec2f) -> f32 {
    let surface = unpack_surface(stored_surface(uv), vec4f());
    return select(0.0, surface.metalness, surface.model == MODEL_PBR);
}

fn read_occlusion(uv: vec2f) -> f32 {
    return unpack_surface(stored_surface(uv), vec4f()).occlusion;
}

fn read_tag(uv: vec2f) -> u32 {
    return (unpack_surface(stored_surface(uv), vec4f()).marks & ~MARK_LAYERED) >> 4u;
}
