struct Shaded {
    @location(0) color: vec4f,
    @location(1) motion: vec2f,
}

// As the G-buffer rounds a colour. Otherwise whole surfaces would be a level apart from a deferred
// reference, and that would count as this arm's error.
fn rounded(color: vec3f) -> vec3f {
    let root = round(sqrt(color) * 255.0) / 255.0;
    return root * root;
}

fn fragment(in: Fragment) -> Shaded {
    var surface = fragment_surface(in);
    surface.albedo = rounded(surface.albedo);
    surface.specular = rounded(surface.specular);
    return Shaded(lit_color(surface, in.position), fragment_motion(in));
}
