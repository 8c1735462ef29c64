// One triangle over the whole view, at the far plane.
@vertex
fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(index & 1u, index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment
fn fill(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    return background_color(pixel.xy / view.size);
}
