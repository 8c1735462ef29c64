// Starts the pixels from the meshes' depth, fills the large points, and stores the pixels to the
// frame's targets.
@group(0) @binding(5) var depths: texture_storage_2d<r32float, write>;
@group(0) @binding(6) var colors: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(16, 16)
fn begin(@builtin(global_invocation_id) thread: vec3u) {
    if is_on_screen(thread.xy) {
        let depth = stored_depth((vec2f(thread.xy) + 0.5) / view.size);
        atomicStore(&pixels[place_of(thread.xy)], pixel_word(depth, 0u));
    }
    if all(thread.xy == vec2u()) {
        for (var place = 0u; place <= QUEUED; place++) {
            atomicStore(&counts[place], 0u);
        }
    }
}

@compute @workgroup_size(16, 16)
fn draw_large(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_id) member: vec3u,
) {
    let count = min(atomicLoad(&counts[QUEUED]), arrayLength(&large));
    for (var slot = group.x; slot < count; slot += groups.x) {
        fill(large[slot], vec2f(member.xy), 16.0);
    }
}

// Each pixel's colour and motion, if it shows a point of the current bin. The first bin stores depth.
@compute @workgroup_size(16, 16)
fn store(@builtin(global_invocation_id) thread: vec3u) {
    if !is_on_screen(thread.xy) {
        return;
    }
    let word = atomicLoad(&pixels[place_of(thread.xy)]);
    let rank = ~u32(word);
    if pieces[0].first_rank == 1u {
        textureStore(depths, thread.xy, vec4f(bitcast<f32>(u32(word >> 32u))));
    }
    if rank < pieces[0].first_rank || rank >= range.end_rank {
        return;
    }
    var low = 0u;
    for (var count = range.pieces; count > 1u; count -= count / 2u) {
        low += select(0u, count / 2u, pieces[low + count / 2u].first_rank <= rank);
    }
    let within = rank - pieces[low].first_rank;
    let point = load_point(low, within / pieces[low].points, within % pieces[low].points);
    textureStore(colors, thread.xy, vec4f(clamp(point.color * view.exposure, vec3f(), vec3f(6e4)), 1.0));
    let before = view.previous_clip_from_relative * vec4f(point.previous_position, 1.0);
    let moved = uv_of(view.clip_from_relative * vec4f(point.position, 1.0)) - uv_of(vec4f(before.xyz, max(before.w, 1e-6)));
    store_point_motion(thread.xy, clamp(moved * view.size, vec2f(-4096.0), vec2f(4096.0)));
}
