// An empty G-buffer, which a raster pass would take longer to clear.
@group(0) @binding(0) var depths: texture_storage_2d<r32float, write>;

@compute @workgroup_size(16, 16)
fn clear(@builtin(global_invocation_id) thread: vec3u) {
    if all(thread.xy < textureDimensions(depths)) {
        textureStore(depths, thread.xy, vec4f());
        write_background(thread.xy);
    }
}
