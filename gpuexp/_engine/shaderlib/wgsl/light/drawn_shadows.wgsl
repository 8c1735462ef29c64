@group(0) var shadow_maps: texture_depth_2d_array;
@group(0) var shadow_sampler: sampler_comparison;

// The share of the four nearest texels that are no nearer to the light than `depth`.
fn shadow_comparison(uv: vec2f, layer: i32, depth: f32) -> f32 {
    return textureSampleCompareLevel(shadow_maps, shadow_sampler, uv, layer, depth);
}
