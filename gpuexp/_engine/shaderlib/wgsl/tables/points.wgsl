// The posed points of the current bin.
#import points_lines/records
#import points_lines/nodes

// For each piece: its first node, its points, its first object, and its row in `index_counts` + 1.
@group(0) var<storage> point_pieces: array<vec4u>;
@group(0) var<storage> index_counts: array<vec2u>;

struct ScenePoint {
    position: vec3f, // relative to `view.origin`
    size: f32,       // its diameter in the pixels that are drawn, or 0 if it does not show
    color: vec3f,    // linear, before exposure
    previous_position: vec3f,
}

fn point_count(piece: u32) -> u32 {
    let own = point_pieces[piece];
    if own.w > 0u {
        return index_counts[own.w - 1u].x / 6u;
    }
    return own.y;
}

// From the piece's own space to the world, less `view.origin`.
fn point_pose(piece: u32, instance: u32) -> mat4x3f {
    return transpose(current_pose(point_pieces[piece].z + instance));
}

fn load_point(piece: u32, instance: u32, point: u32) -> ScenePoint {
    let node = nodes[point_pieces[piece].x + point];
    let object = point_pieces[piece].z + instance;
    let rows = current_pose(object);
    let w = clip_at(node.position, rows).w;
    let color = color_of(paint_of(node));
    let alpha = saturate(color.a) * style.opacity;
    let scale = pixels_a_unit(0.5 * (pixel_length(0u, rows) + pixel_length(1u, rows)), w);
    let size = max(node.size * style.size * scale, 2.0 * LEAST_RADIUS) * view.size.y / picture.size.y;
    let shows = w > 0.0 && !is_hidden(rows) && alpha > 0.0 && passes_alpha_test(alpha);
    let local = vec4f(node.position, 1.0);
    return ScenePoint(local * rows, select(0.0, size, shows), srgb_to_linear(color.rgb), local * last_pose(object));
}
