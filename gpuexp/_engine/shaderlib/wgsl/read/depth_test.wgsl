// The depth test of a pass that has no depth attachment, as a kernel has stored the depth. See
// ir/stored_depth.py.
#import depth_texture

// Two rasterisers agree on a surface's depth to about this: as a share of it, and in pixels.
const SLACK = vec2f(64.0 / 8388608.0, 0.01);

override PASSES_TIES: bool = false;

fn fails_depth_test(clip: vec4f) -> bool {
    let slack = dot(SLACK, vec2f(clip.z, max(abs(dpdx(clip.z)), abs(dpdy(clip.z)))));
    let stored = depth_texel(vec2u(clip.xy));
    return select(clip.z - slack <= stored, clip.z + slack < stored, PASSES_TIES);
}
