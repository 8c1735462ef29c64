// A colour for each power of four of a triangle's area in pixels, from a quarter up.
@group(0) @binding(1) var<storage> colors: array<u32>;

fn color_of(id: TriangleId, weights: Barycentrics) -> vec3f {
    let area = 0.5 / max(abs(weights.per_x.y * weights.per_y.z - weights.per_x.z * weights.per_y.y), 1e-30);
    let step = clamp(round(0.5 * log2(area)) + 1.0, 0.0, f32(arrayLength(&colors) - 1u));
    return unpack4x8unorm(colors[u32(step)]).bgr;
}
