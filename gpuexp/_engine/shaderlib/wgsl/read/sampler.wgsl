@group(0) var linear_sampler: sampler;

fn bilinear(source: texture_2d<f32>, uv: vec2f) -> vec4f {
    return textureSampleLevel(source, linear_sampler, uv, 0.0);
}

fn texel_at(uv: vec2f, size: vec2u) -> vec2u {
    return min(vec2u(max(uv, vec2f(0.0)) * vec2f(size)), size - 1u);
}
