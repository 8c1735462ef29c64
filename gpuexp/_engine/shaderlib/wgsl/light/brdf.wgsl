// Reflectance: GGX with height-correlated Smith masking, and normalised Blinn-Phong.
#import color
#import surface

fn fresnel(head_on: vec3f, grazing: f32, cosine: f32) -> vec3f {
    let away = 1.0 - cosine;
    let squared = away * away;
    return mix(head_on, vec3f(grazing), squared * squared * away);
}

fn head_on_reflectance(surface: Surface) -> vec3f {
    return mix(surface.specular, surface.albedo, surface.metalness);
}

// No real dielectric reflects under 2% head on, so less than that means specular was turned down.
fn grazing_reflectance(surface: Surface) -> f32 {
    return mix(saturate(dot(surface.specular, vec3f(50.0 / 3.0))), 1.0, surface.metalness);
}

fn diffuse_color(surface: Surface) -> vec3f {
    return surface.albedo * select(1.0, 1.0 - surface.metalness, surface.model == MODEL_PBR);
}

fn ggx(surface: Surface, to_light: vec3f, to_eye: vec3f) -> vec3f {
    let halfway = normalize(to_light + to_eye);
    let n_l = saturate(dot(surface.normal, to_light));
    let n_v = saturate(dot(surface.normal, to_eye));
    let n_h = saturate(dot(surface.normal, halfway));
    let alpha = surface.gloss * surface.gloss;
    let width = alpha * alpha;
    let lobe = n_h * n_h * (width - 1.0) + 1.0;
    let masking = n_l * sqrt(mix(n_v * n_v, 1.0, width)) + n_v * sqrt(mix(n_l * n_l, 1.0, width));
    let reflected = fresnel(
        head_on_reflectance(surface), grazing_reflectance(surface), saturate(dot(to_eye, halfway)));
    return reflected * width / (PI * lobe * lobe * 2.0 * max(masking, 1e-6));
}

fn blinn_phong(surface: Surface, to_light: vec3f, to_eye: vec3f) -> vec3f {
    let halfway = normalize(to_light + to_eye);
    let lobe = pow(max(dot(surface.normal, halfway), 1e-6), surface.gloss);
    let reflected = fresnel(surface.specular, 1.0, saturate(dot(to_eye, halfway)));
    return reflected * surface.metalness * lobe * (surface.gloss + 2.0) / (8.0 * PI);
}
