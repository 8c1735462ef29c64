#import read/gbuffer

fn read_albedo(uv: vec2f) -> vec3f {
    return unpack_surface(stored_surface(uv), vec4f()).albedo;
}
