// A cube of frustums around a probe, facing +x, -x, +y, -y, +z and -z.
const FACES = 6u;

fn face_toward(grid: Grid, position: vec3f) -> u32 {
    let away = position - (grid.eye - view.origin);
    let size = abs(away);
    let axis = select(select(2u, 1u, size.y >= size.z), 0u, size.x >= max(size.y, size.z));
    return 2u * axis + u32(away[axis] < 0.0);
}

fn face_of(grid: Grid, index: u32) -> Face {
    let axis = vec3f(vec3u(index / 2u) == vec3u(0u, 1u, 2u));
    let w = vec4f(select(axis, -axis, index % 2u == 1u), 0.0);
    let u = (w + vec4f(axis.yzx, 0.0)) * 0.5;
    let v = (w + vec4f(axis.zxy, 0.0)) * 0.5;
    return Face(grid.eye - view.origin, u, v, w, w.xyz, false);
}
