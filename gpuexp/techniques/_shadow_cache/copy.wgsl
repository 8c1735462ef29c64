// Copies runs of tiles from the still objects' depth. It draws them, since a transfer of depth
// is whole, and can carry no timestamps.
@group(0) @binding(0) var still: texture_depth_2d;
@group(0) @binding(1) var<storage> runs: array<u32>;

override TILES: f32;

@vertex
fn cover(
    @builtin(vertex_index) corner: u32,
    @builtin(instance_index) run: u32,
) -> @builtin(position) vec4f {
    let x = extractBits(runs[run], 8u * (corner & 1u), 8u);
    let y = (runs[run] >> 16u) + (corner >> 1u);
    return vec4f(vec2f(vec2u(x, y)) * 2.0 / TILES - 1.0, 0.0, 1.0);
}

@fragment
fn copy(@builtin(position) at: vec4f) -> @builtin(frag_depth) f32 {
    return textureLoad(still, vec2u(at.xy), 0);
}
