// A compute pass cannot write a depth texture, so this draws the depths that one has stored.
@group(0) @binding(0) var computed: texture_2d<f32>;

@vertex
fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(index & 1u, index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment
fn depth_at(@builtin(position) pixel: vec4f) -> @builtin(frag_depth) f32 {
    return textureLoad(computed, vec2u(pixel.xy), 0).x;
}
