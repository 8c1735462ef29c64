// A wireframe keeps the fragments that lie near an edge of their face.
#import mesh/wire_vertex

// `corner` runs over a triangle from (0, 0) to (1, 0) and (0, 1), or over a quad from 2 to 3.
fn is_off_wire(corner: vec2f) -> bool {
    if WIREFRAME == 0.0 {
        return false;
    }
    let half_width = 0.5 * WIREFRAME * view.size.y / view.logical_height;
    let dx = dpdx(corner) * half_width;
    let dy = dpdy(corner) * half_width;
    let reach = sqrt(dx * dx + dy * dy);
    let slanted_reach = length(vec2f(dx.x + dx.y, dy.x + dy.y));
    let in_triangle = all(corner > reach) && 1.0 - corner.x - corner.y > slanted_reach;
    return select(in_triangle, all(0.5 - abs(corner - 2.5) > reach), corner.x > 1.5);
}
