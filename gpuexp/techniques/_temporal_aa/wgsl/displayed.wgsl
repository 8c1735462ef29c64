// A colour as a display shows it. One sample far beyond white would fill its pixel for many frames,
// and a NaN would stay for good. That is found by its bits, since a compiler may assume none exists.
fn displayed(color: vec4f) -> vec4f {
    let is_nan = (bitcast<vec4u>(color) & vec4u(0x7fffffffu)) > vec4u(0x7f800000u);
    return saturate(select(color, vec4f(), is_nan));
}

fn largest(values: vec4f) -> f32 {
    return max(max(values.x, values.y), max(values.z, values.w));
}
