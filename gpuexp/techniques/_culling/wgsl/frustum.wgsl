// The rasteriser rounds in its own way, and must have the last word: every test leaves room for it.
const SLACK = 4e-6;

struct ClipBox {
    center: vec4f,
    axes: mat3x4f,
    slack: vec4f, // the most that rounding can move any of its points
}

fn clip_box(clip_from_relative: mat4x4f, posed: PosedBox) -> ClipBox {
    let m = clip_from_relative;
    let axes = posed.axes;
    let farthest = abs(posed.relative_center) + abs(axes[0]) + abs(axes[1]) + abs(axes[2]);
    return ClipBox(
        m * vec4f(posed.relative_center, 1.0),
        mat3x4f(m[0], m[1], m[2]) * axes,
        mat4x4f(abs(m[0]), abs(m[1]), abs(m[2]), abs(m[3])) * vec4f(farthest, 1.0) * SLACK,
    );
}

fn is_behind(box: ClipBox, plane: vec4f) -> bool {
    let reach = dot(abs(plane * box.axes), vec3f(1.0)) + dot(abs(plane), box.slack);
    return dot(plane, box.center) + reach < 0.0;
}

fn is_outside(posed: PosedBox) -> bool {
    let box = clip_box(view.clip_from_relative, posed);
    return is_behind(box, vec4f(1.0, 0.0, 0.0, 1.0)) || is_behind(box, vec4f(-1.0, 0.0, 0.0, 1.0))
        || is_behind(box, vec4f(0.0, 1.0, 0.0, 1.0)) || is_behind(box, vec4f(0.0, -1.0, 0.0, 1.0))
        || is_behind(box, vec4f(0.0, 0.0, 1.0, 0.0)) || is_behind(box, vec4f(0.0, 0.0, -1.0, 1.0));
}
