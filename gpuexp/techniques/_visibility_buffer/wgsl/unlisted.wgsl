// Where the lists would not fit in a buffer, every bin looks at every pixel.
@compute @workgroup_size(8, 8)
fn materials(@builtin(global_invocation_id) thread: vec3u) {
    let bin = bin_at(thread.xy);
    if bin == current_bin {
        let visible = visible_surface(thread.xy);
        write_surface(thread.xy, visible.surface, visible.motion);
    } else if bin == NO_BIN && current_bin == 0u {
        write_background(thread.xy);
    }
}
