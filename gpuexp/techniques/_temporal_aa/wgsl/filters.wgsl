// Interpolation.
@group(0) @binding(15) var linear_sampler: sampler;

fn filtered(source: texture_2d<f32>, uv: vec2f) -> vec4f {
    return textureSampleLevel(source, linear_sampler, uv, 0.0);
}

// Catmull-Rom's weights for a row of four, at `t` of the way from the second to the third.
fn cubic_weights(t: f32) -> vec4f {
    let inner = vec2f(t, 1.0 - t);
    let near = (1.5 * inner - 2.5) * inner * inner + 1.0;
    let far = -0.5 * inner.x * inner.y * inner.yx;
    return vec4f(far.x, near, far.y);
}

// 4x4 texels in five taps: the sampler mixes the middle two of each axis, and the corners, whose
// weights are tiny, are taken to follow from their row and column.
fn bicubic(source: texture_2d<f32>, uv: vec2f) -> vec4f {
    let size = vec2f(textureDimensions(source));
    let second = floor(uv * size - 0.5) + 0.5;
    let x = cubic_weights(uv.x * size.x - second.x);
    let y = cubic_weights(uv.y * size.y - second.y);
    let u = (second.x + vec3f(-1.0, x.z / (x.y + x.z), 2.0)) / size.x;
    let v = (second.y + vec3f(-1.0, y.z / (y.y + y.z), 2.0)) / size.y;
    let middle = filtered(source, vec2f(u.y, v.y));
    return middle
        + x.x * (filtered(source, vec2f(u.x, v.y)) - middle)
        + x.w * (filtered(source, vec2f(u.z, v.y)) - middle)
        + y.x * (filtered(source, vec2f(u.y, v.x)) - middle)
        + y.w * (filtered(source, vec2f(u.y, v.z)) - middle);
}
