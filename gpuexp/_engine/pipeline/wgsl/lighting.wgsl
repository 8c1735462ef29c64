#import background
#import light/shade
#import pixel/pixel
#import read/depth
#import read/surface

fn shade(pixel: Pixel) -> vec4f {
    let depth = stored_depth(pixel.uv);
    if depth == 0.0 {
        return background_color(pixel.uv);
    }
    let size = textureDimensions(emissive_texture);
    let texel = texel_at(pixel.uv, size);
    let surface = read_surface(pixel.uv);
    return vec4f(exposed_light(surface, relative_position(pixel_at(texel, size).uv, depth)), 1.0);
}
