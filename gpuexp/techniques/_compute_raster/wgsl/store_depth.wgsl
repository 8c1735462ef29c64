@group(0) @binding(21) var depths: texture_storage_2d<r32float, write>;

fn place_of(xy: vec2u) -> u32 {
    return xy.y * this_round.size.x + xy.x;
}

@compute @workgroup_size(16, 16)
fn store_depth(@builtin(global_invocation_id) thread: vec3u) {
    if all(thread.xy < this_round.size) {
        textureStore(depths, thread.xy, vec4f(pixel_depth(place_of(thread.xy))));
    }
}
