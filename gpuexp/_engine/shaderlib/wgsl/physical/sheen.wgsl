// The sheen of KHR_materials_sheen: Conty and Kulla's "Charlie" lobe.
#import color

// Their fit to the logarithm of the lobe's shadowing term.
fn sheen_exponent(cosine: f32, alpha: f32) -> f32 {
    let smoothness = (1.0 - alpha) * (1.0 - alpha);
    let fit = mix(vec4f(21.5473, 3.82987, 0.19823, -1.9776), vec4f(25.3245, 3.32435, 0.16801, -1.27393), smoothness);
    return fit.x / (1.0 + fit.y * pow(max(cosine, 1e-6), fit.z)) + fit.w * cosine + mix(-4.32054, -4.85967, smoothness);
}

fn sheen_shadowing(cosine: f32, alpha: f32) -> f32 {
    let near = sheen_exponent(min(cosine, 1.0 - cosine), alpha);
    return exp(select(2.0 * sheen_exponent(0.5, alpha) - near, near, cosine < 0.5));
}

// Times the light's cosine, which cancels.
fn charlie(roughness: f32, n_l: f32, n_v: f32, n_h: f32) -> f32 {
    let alpha = roughness * roughness;
    let fibres = (2.0 + 1.0 / alpha) * pow(max(1.0 - n_h * n_h, 1e-9), 0.5 / alpha) / (2.0 * PI);
    return fibres / (4.0 * max(n_v, 1e-3) * (1.0 + sheen_shadowing(n_l, alpha) + sheen_shadowing(n_v, alpha)));
}

// A least-squares fit to the fourth root of the lobe's integral. The result is within 0.02 of it.
fn sheen_albedo(roughness: f32, cosine: f32) -> f32 {
    const FIT = mat4x4f(
        2.5678, -3.2702, 4.7527, -4.5942,
        -5.9946, 9.212, -13.052, 10.446,
        7.3361, -10.7147, 15.2255, -12.6822,
        -2.9131, 3.8824, -5.5685, 4.7975,
    );
    let steep = powers_of(cosine / max(cosine + roughness, 1e-6));
    let root = saturate(dot(steep, FIT * powers_of(sqrt(roughness))));
    return root * root * root * root;
}
