@group(0) @binding(0) var<uniform> pixels: f32;

// The coarsest level whose error, at the nearest point of the object's box, is small enough.
fn coarsest_level(candidate: Candidate) -> i32 {
    let rows = transpose(view.clip_from_relative);
    let w = dot(rows[3], vec4f(candidate.relative_center, 1.0)) - dot(abs(rows[3].xyz * candidate.axes), vec3f(1.0));
    let spread = vec2f(length(rows[0].xyz), length(rows[1].xyz)) * candidate.target_size / 2.0;
    let allowed = pixels * w / max(spread.x, spread.y);
    var level = candidate.levels - 1u;
    while level > 0u && !(level_error(candidate, level) < allowed) {
        level--;
    }
    return i32(level);
}
