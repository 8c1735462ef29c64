// Stands in for the camera and its buffers in a frame that has no 3D view, such as a Shadertoy's.
// All of its picture is one surface, which stands still.
#define RATE_FLAT

struct FlatView {
    size: vec2f,
    view_from_clip: mat4x4f,
    orthographic: u32,
}

const view = FlatView(FLAT_SIZE, mat4x4f(), 0u);

fn stored_depth(uv: vec2f) -> f32 {
    return 0.0;
}

fn read_motion(uv: vec2f) -> vec2f {
    return vec2f(0.0);
}
