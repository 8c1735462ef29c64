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
