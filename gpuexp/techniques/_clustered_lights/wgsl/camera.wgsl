const FACES = 1u;

fn face_toward(grid: Grid, position: vec3f) -> u32 {
    return 0u;
}

fn face_of(grid: Grid, index: u32) -> Face {
    let rows = transpose(view.clip_from_relative);
    let orthographic = view.orthographic == 1u;
    let back = view.view_from_clip;
    let centre = select(vec2f(0.0), -back[3].xy / vec2f(back[0].x, back[1].y), orthographic);
    let w = vec4f(rows[3].xyz, f32(orthographic));
    return Face(
        view.relative_eye,
        (w + vec4f(rows[0].xyz, centre.x)) * 0.5,
        (w - vec4f(rows[1].xyz, centre.y)) * 0.5,
        w,
        normalize(select(w.xyz, -view.world_from_view[2].xyz, orthographic)),
        orthographic,
    );
}
