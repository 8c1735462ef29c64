#import read/depth

fn read_position(uv: vec2f) -> vec3f {
    return world_position(uv, stored_depth(uv));
}
