// Exposed light to what a display can show. Both are linear, with sRGB's primaries.
#import color
#import pixel/pixel
#import read/sampler

override AGX: bool = false;

@group(0) var source: texture_2d<f32>;

// Khronos PBR Neutral.
fn neutral(light: vec3f) -> vec3f {
    const F90 = 0.04;
    const KNEE = 0.8 - F90;
    const DESATURATION = 0.15;
    let least = min(light.r, min(light.g, light.b));
    let lowered = light - select(F90, least - least * least / (4.0 * F90), least < 2.0 * F90);
    let peak = max(lowered.r, max(lowered.g, lowered.b));
    if peak <= KNEE {
        return lowered;
    }
    let compressed = 1.0 - (1.0 - KNEE) * (1.0 - KNEE) / (peak + 1.0 - 2.0 * KNEE);
    let colorful = 1.0 / (DESATURATION * (peak - compressed) + 1.0);
    return mix(vec3f(compressed), lowered * compressed / peak, colorful);
}

// Troy Sobotka's AgX, with no look: his inset primaries, and his sigmoid over 16.5 stops.
fn agx(light: vec3f) -> vec3f {
    const INSET = mat3x3f(
        0.842479062, 0.042328242, 0.042375655,
        0.078433600, 0.878468636, 0.078433600,
        0.079223745, 0.079166127, 0.879142974,
    );
    const OUTSET = mat3x3f(
        1.196879005, -0.052896852, -0.052971636,
        -0.098020881, 1.151903130, -0.098043450,
        -0.099029744, -0.098961177, 1.151073673,
    );
    // From middle grey, which it shows as 0.5. Each half of the curve has a slope of 2 there, and
    // reaches black 10 stops under it, or white 6.5 stops over.
    let stops = clamp(log2(max(INSET * light, vec3f(1e-10)) / 0.18), vec3f(-10.0), vec3f(6.5));
    let under = stops < vec3f(0.0);
    let power = select(vec3f(3.25), vec3f(3.0), under);
    let straight_end = select(vec3f(6.5), vec3f(10.0), under) * (2.0 / 16.5);
    let bend = pow(vec3f(0.5), -power) - pow(straight_end, -power);
    let straight = stops * (2.0 / 16.5);
    let flattening = 1.0 + bend * pow(max(abs(straight), vec3f(1e-9)), power);
    let encoded = 0.5 + straight / pow(flattening, 1.0 / power);
    return pow(clamp(OUTSET * encoded, vec3f(1e-9), vec3f(1.0)), vec3f(2.2));
}

fn shade(pixel: Pixel) -> vec4f {
    var color = bilinear(source, pixel.uv);
    if all(vec2f(textureDimensions(source)) == pixel.size) {
        color = textureLoad(source, pixel.xy, 0);
    }
    let cover = select(saturate(color.a), 1.0, color.a <= 0.0);
    let light = storable(color.rgb / cover);
    if AGX {
        return vec4f(agx(light) * cover, color.a);
    }
    return vec4f(neutral(light) * cover, color.a);
}
