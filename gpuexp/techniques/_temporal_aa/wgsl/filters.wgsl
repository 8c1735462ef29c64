// Interpolation.
@group(0) @binding(15) var linear_sampler: sampler;

fn filtered(source: texture_2d<f32>, uv: vec2f) -> vec4f {
    return textureSampleLevel(source, linear_sampler, uv, 0.0);
}

const OUTER_TEXELS = vec4f(-2.0, -1.0, 2.0, 3.0);

// Lagrange's polynomial through the texels -2 to 3, at `t` from 0 to 1: the outer four weights.
// Those of the inner two are as 1 - t to t, so one bilinear tap stands for them.
fn lagrange_weights(t: f32) -> vec4f {
    let away = t - OUTER_TEXELS;
    let others = away.yxwz * away.zzxx * away.wwyy;
    return t * (t - 1.0) * others / vec4f(-120.0, 24.0, -24.0, 120.0);
}

// A history is resampled in every frame, and a cubic makes its finest detail lag behind. This takes
// a cross of nine taps out of 6x6 texels; the corners' weights are tiny. `middle` is the tap at `uv`.
fn quintic(source: texture_2d<f32>, uv: vec2f, middle: vec4f) -> vec4f {
    let size = vec2f(textureDimensions(source));
    let first = floor(uv * size - 0.5) + 0.5;
    let across = lagrange_weights(uv.x * size.x - first.x);
    let down = lagrange_weights(uv.y * size.y - first.y);
    var sum = middle;
    for (var tap = 0; tap < 4; tap++) {
        let outer = (first + OUTER_TEXELS[tap]) / size;
        sum += across[tap] * (filtered(source, vec2f(outer.x, uv.y)) - middle);
        sum += down[tap] * (filtered(source, vec2f(uv.x, outer.y)) - middle);
    }
    return sum;
}
