#import pixel/pixel
#import read/sampler

@group(0) var source: texture_2d<f32>;

fn shade(pixel: Pixel) -> vec4f {
    return bilinear(source, pixel.uv);
}
