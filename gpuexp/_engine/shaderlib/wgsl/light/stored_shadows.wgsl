// Shadow maps that a kernel has stored, which no sampler can compare. See ir/stored_depth.py.
@group(0) var shadow_maps: texture_2d_array<f32>;
@group(0) var shadow_gatherer: sampler;

fn shadow_comparison(uv: vec2f, layer: i32, depth: f32) -> f32 {
    let side = f32(textureDimensions(shadow_maps).x);
    let at = uv * side + 0.5;
    // At the four texels' common corner, no rounding can choose others.
    let corner = floor(at);
    let lit = step(textureGather(0, shadow_maps, shadow_gatherer, corner / side, layer), vec4f(depth));
    let rows = mix(lit.wx, lit.zy, at.x - corner.x);
    return mix(rows.x, rows.y, at.y - corner.y);
}

// Gathering four texels takes twice as long as loading one. Very many comparisons each take one of
// the four, as often as its weight says, by an R2 sequence of offsets.
fn nth_shadow_comparison(uv: vec2f, layer: i32, depth: f32, n: f32) -> f32 {
    let offset = (fract(n * vec2f(0.7548777, 0.5698403)) - 0.5) * (1.0 / f32(textureDimensions(shadow_maps).x));
    return step(textureSampleLevel(shadow_maps, shadow_gatherer, uv + offset, layer, 0.0).x, depth);
}
