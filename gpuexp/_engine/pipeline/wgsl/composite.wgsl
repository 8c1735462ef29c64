// Lays the fog over the lit scene, and adds the glow.
#import struct/Effect
#import color
#import pixel/pixel
#import read/sampler

@group(0) var<uniform> effect: Effect;
@group(0) var source: texture_2d<f32>;
@group(0) var fog: texture_2d<f32>;
@group(0) var bloom: texture_2d<f32>;

fn shade(pixel: Pixel) -> vec4f {
    let haze = bilinear(fog, pixel.uv);
    let color = haze + bilinear(source, pixel.uv) * (1.0 - haze.a);
    let glow = bilinear(bloom, pixel.uv).rgb * effect.strength;
    // Over a clear background the glow needs some alpha, or viewers would not show it.
    let presence = sqrt(saturate(max(glow.r, max(glow.g, glow.b))));
    return vec4f(storable(color.rgb + glow), max(color.a, presence));
}
