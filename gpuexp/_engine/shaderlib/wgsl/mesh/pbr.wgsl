const SMOOTHEST = 0.0525;

// As in pygfx, a normal that turns quickly on screen adds roughness, against sparkle.
fn filtered_roughness(roughness: f32, geometric: vec3f) -> f32 {
    let steps = normal_gradients(geometric);
    let turning = max(abs(steps[0]), abs(steps[1]));
    return min(max(roughness, SMOOTHEST) + max(turning.x, max(turning.y, turning.z)), 1.0);
}

// `maps` is the red and green of the roughness map, and the blue of the metalness map.
fn finish_surface(start: Surface, m: u32, maps: vec3f, albedo: vec3f, geometric: vec3f) -> Surface {
    var surface = start;
    surface.model = MODEL_PBR;
    surface.metalness = materials[m].metalness * maps.b;
    surface.gloss = filtered_roughness(materials[m].gloss * maps.g, geometric);
    return surface;
}
