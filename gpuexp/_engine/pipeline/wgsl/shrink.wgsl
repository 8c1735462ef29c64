// A box filter from the source down to the output, of as many bilinear taps as that takes.
#import pixel/pixel
#import read/sampler

@group(0) var source: texture_2d<f32>;

fn shade(pixel: Pixel) -> vec4f {
    let taps = ceil(vec2f(textureDimensions(source)) / pixel.size / 2.0);
    var total = vec4f(0.0);
    for (var y = 0.5; y < taps.y; y += 1.0) {
        for (var x = 0.5; x < taps.x; x += 1.0) {
            total += bilinear(source, (vec2f(pixel.xy) + vec2f(x, y) / taps) / pixel.size);
        }
    }
    return total / (taps.x * taps.y);
}
