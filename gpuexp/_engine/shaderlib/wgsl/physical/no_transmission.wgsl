fn forward_color(surface: Surface, m: u32, in: Varyings) -> vec4f {
    return vec4f(blended_light(surface, in.position), 1.0);
}
