// The light that each pixel's material gives off. The first bin's dispatch writes the other pixels.
override FIRST_BIN: u32;

@group(0) @binding(0) var<storage> glowing: array<u32>; // a bit for each object
@group(0) @binding(1) var light: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(16, 8)
fn gather_glow(@builtin(global_invocation_id) thread: vec3u) {
    if any(thread.xy >= textureDimensions(light)) {
        return;
    }
    let id = visible_triangle(thread.xy);
    // A later pass may have drawn something nearer, such as a point.
    let is_hidden = stored_depth((vec2f(thread.xy) + 0.5) / view.size) > pixel_depth(thread.y * u32(view.size.x) + thread.x);
    if is_hidden || id.object == NO_OBJECT || ((glowing[id.object / 32u] >> (id.object % 32u)) & 1u) == 0u {
        if current_bin == FIRST_BIN {
            textureStore(light, thread.xy, vec4f());
        }
    } else if object_bin(id.object) == current_bin {
        let triangle = load_triangle(id);
        let weights = barycentrics_at(triangle.clip, vec2f(thread.xy) + 0.5, view.size);
        textureStore(light, thread.xy, triangle_glow(triangle, weights));
    }
}
