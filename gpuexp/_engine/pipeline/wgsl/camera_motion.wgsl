// The motion of surfaces that stand still, from their depth and the two cameras.
#import view
#import depth_texture
#import motion_store

@compute @workgroup_size(8, 8)
fn compute_main(@builtin(global_invocation_id) thread: vec3u) {
    if any(thread.xy >= textureDimensions(depth_texture)) {
        return;
    }
    let centre = vec2f(thread.xy) + 0.5;
    let depth = depth_texel(thread.xy);
    var motion = vec2f(0.0);
    if depth > 0.0 {
        let position = relative_position(centre / view.size, depth);
        let before = view.previous_clip_from_relative * vec4f(position, 1.0);
        let now = view.clip_from_relative * vec4f(position, 1.0);
        // Rounding shifts both projections alike, so a camera at rest gives none.
        motion = motion_from(uv_of(now) * view.size, before.xyw);
    }
    store_motion(thread.xy, motion);
}
