const PI = 3.14159265;
const BRIGHTEST = 60000.0;

fn srgb_to_linear(encoded: vec3f) -> vec3f {
    let curve = pow((max(encoded, vec3f(0.0)) + 0.055) / 1.055, vec3f(2.4));
    return select(curve, encoded / 12.92, encoded <= vec3f(0.04045));
}

fn linear_to_srgb(light: vec3f) -> vec3f {
    let curve = 1.055 * pow(max(light, vec3f(1e-6)), vec3f(1.0 / 2.4)) - 0.055;
    return select(curve, light * 12.92, light <= vec3f(0.0031308));
}

fn luminance_of(light: vec3f) -> f32 {
    return dot(light, vec3f(0.2126, 0.7152, 0.0722));
}

// An infinity in a half-float target would spread through every blur that touches it.
fn storable(light: vec3f) -> vec3f {
    return clamp(light, vec3f(0.0), vec3f(BRIGHTEST));
}
