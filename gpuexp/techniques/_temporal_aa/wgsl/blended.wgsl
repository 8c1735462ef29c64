// How much blended meshes changed each pixel. They write no motion, so their history is suspect.
@group(0) @binding(0) var color: texture_2d<f32>;
@group(0) @binding(1) var opaque: texture_2d<f32>;
@group(0) @binding(2) var blended: texture_storage_2d<r32float, write>;

@compute @workgroup_size(8, 8)
fn subtract(@builtin(global_invocation_id) thread: vec3u) {
    if all(thread.xy < textureDimensions(blended)) {
        let before = displayed(textureLoad(opaque, thread.xy, 0));
        let after = displayed(textureLoad(color, thread.xy, 0));
        // The root is near enough to sRGB, so that a change counts as much as it shows.
        textureStore(blended, thread.xy, vec4f(largest(abs(sqrt(after) - sqrt(before)))));
    }
}
