// One axis of the glow's blur: a narrow Gaussian for the core and a wide one for the halo.
#import struct/Effect
#import pixel/pixel
#import read/sampler

const RADIUS = 14;

@group(0) var<uniform> effect: Effect;
@group(0) var source: texture_2d<f32>;

fn shade(pixel: Pixel) -> vec4f {
    var total = vec4f(0.0);
    var weights = 0.0;
    for (var tap = -RADIUS; tap <= RADIUS; tap++) {
        let squared = f32(tap * tap);
        let weight = exp(-squared / 5.0) + 0.4 * exp(-squared / 50.0);
        total += weight * bilinear(source, pixel.uv + effect.direction * f32(tap) / pixel.size);
        weights += weight;
    }
    return total / weights;
}
