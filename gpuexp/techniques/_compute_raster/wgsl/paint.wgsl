// Paints each pixel by its triangle. `color_of` is in paint_clusters.wgsl or paint_sizes.wgsl.
@group(0) @binding(0) var paint: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(16, 8)
fn paint_pixels(@builtin(global_invocation_id) thread: vec3u) {
    let id = visible_triangle(thread.xy);
    if id.object == NO_OBJECT || object_bin(id.object) != current_bin {
        return;
    }
    let p = triangle_positions(id.object, id.triangle);
    let m = view.clip_from_relative;
    let clip = mat3x4f(m * vec4f(p[0], 1.0), m * vec4f(p[1], 1.0), m * vec4f(p[2], 1.0));
    let centre = vec2f(thread.xy) + 0.5;
    let normal = cross(p[1] - p[0], p[2] - p[0]);
    let facing = abs(dot(normal, ray_through(centre / view.size))) / max(length(normal), 1e-30);
    let color = srgb_to_linear(color_of(id, barycentrics_at(clip, centre, view.size)));
    textureStore(paint, thread.xy, vec4f(color * (0.5 + 0.5 * saturate(facing)), 1.0));
}
