// What every kernel that fills the G-buffer from ids can call.

fn bin_at(xy: vec2u) -> u32 {
    return object_bin(visible_triangle(xy).object);
}

fn visible_surface(xy: vec2u) -> VisibleSurface {
    let triangle = load_triangle(visible_triangle(xy));
    return triangle_surface(triangle, barycentrics_at(triangle.clip, vec2f(xy) + 0.5, view.size), xy);
}
