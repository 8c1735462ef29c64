// A level of the refracted picture from the one before. A box filter would leave squares in the blur.
#import pixel/pixel
#import read/sampler

@group(0) var source: texture_2d<f32>;

fn shade(pixel: Pixel) -> vec4f {
    let arm = 0.375 / pixel.size;
    let across = vec2f(-arm.x, arm.y);
    return 0.25 * (bilinear(source, pixel.uv + arm) + bilinear(source, pixel.uv - arm)
        + bilinear(source, pixel.uv + across) + bilinear(source, pixel.uv - across));
}
