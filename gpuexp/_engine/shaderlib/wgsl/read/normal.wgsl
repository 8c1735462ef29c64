#import read/gbuffer

// In world space, and zero on the background.
fn read_normal(uv: vec2f) -> vec3f {
    let texel = stored_surface(uv);
    return select(unpack_surface(texel, vec4f()).normal, vec3f(0.0), all(texel == vec4u(0u)));
}
