// Gathers along a pixel's own motion.
#import struct/Effect
#import pixel/pixel
#import read/motion

const TAPS = 12;
const LONGEST = 0.08; // as a share of the frame's height

@group(0) var<uniform> effect: Effect;
@group(0) var source: texture_2d<f32>;

fn shade(pixel: Pixel) -> vec4f {
    let centre = bilinear(source, pixel.uv);
    let travel = read_motion(pixel.uv) * effect.strength;
    let pixels = length(travel);
    if pixels < 0.5 {
        return centre;
    }
    let streak = min(pixels, LONGEST * view.size.y);
    let line = travel * (streak / pixels) / view.size;
    let depth = stored_depth(pixel.uv);
    let jitter = fract(grain(pixel.xy) + view.dither);
    var total = centre;
    var weight = 1.0;
    for (var tap = 0; tap < TAPS; tap++) {
        let along = (f32(tap) + jitter) / f32(TAPS) - 0.5;
        // At a texel's centre, or filtering would mix in a neighbour that does not count.
        let uv = (floor((pixel.uv + line * along) * view.size) + 0.5) / view.size;
        // Something nearer counts only if it moves enough to get here, so a still car stays sharp.
        let reaches = length(read_motion(uv)) * effect.strength >= 2.0 * abs(along) * streak;
        let counts = f32(reaches || stored_depth(uv) <= depth);
        total += bilinear(source, uv) * counts;
        weight += counts;
    }
    return total / weight;
}
