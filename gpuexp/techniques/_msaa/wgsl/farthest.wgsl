// Depth and motion are those of a pixel's farthest sample, since a mean lies on no surface. With the
// farthest, an occlusion test hides nothing that shows, and a mesh that is drawn again passes.
@group(0) @binding(0) var depths: texture_depth_multisampled_2d;
@group(0) @binding(1) var motions: texture_multisampled_2d<f32>;

override SAMPLES: i32;

struct Sample { index: i32, depth: f32 }

fn farthest(xy: vec2u) -> Sample {
    var found = Sample(0, textureLoad(depths, xy, 0));
    for (var index = 1; index < SAMPLES; index++) {
        let depth = textureLoad(depths, xy, index);
        if depth < found.depth {
            found = Sample(index, depth);
        }
    }
    return found;
}

@vertex
fn cover(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(index & 1u, index >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment
fn resolve_depth(@builtin(position) pixel: vec4f) -> @builtin(frag_depth) f32 {
    return farthest(vec2u(pixel.xy)).depth;
}

@fragment
fn resolve_motion(@builtin(position) pixel: vec4f) -> @location(0) vec2f {
    let xy = vec2u(pixel.xy);
    return textureLoad(motions, xy, farthest(xy).index).xy;
}
