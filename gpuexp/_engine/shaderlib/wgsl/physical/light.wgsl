// Lights a surface that has layers. As in glTF, a clearcoat lies over sheen, and that over the base.
#import physical/sheen

fn has_layers(surface: Surface) -> bool {
    let layers = surface.layers;
    return surface.model == MODEL_PBR && (layers.coat > 0.0 || any(layers.sheen + layers.transmitted > vec3f(0.0)));
}

// A white metal has no Fresnel term, so its lobe is the bare one.
fn white_metal(start: Surface, normal: vec3f, gloss: f32) -> Surface {
    var surface = start;
    surface.albedo = vec3f(1.0);
    surface.metalness = 1.0;
    surface.normal = normal;
    surface.gloss = gloss;
    return surface;
}

fn coat_of(surface: Surface) -> Surface {
    return white_metal(surface, surface.layers.coat_normal, surface.layers.coat_gloss);
}

// The share of the picture that is the coat's reflection.
fn coat_share(layers: Layers, to_eye: vec3f) -> f32 {
    return layers.coat * fresnel(vec3f(0.04), 1.0, min(abs(dot(layers.coat_normal, to_eye)), 1.0)).x;
}

fn largest_of(color: vec3f) -> f32 {
    return max(color.r, max(color.g, color.b));
}

// Albedo scaling: what the sheen leaves to the base, of light in this direction.
fn under_sheen(surface: Surface, direction: vec3f) -> f32 {
    let cosine = min(abs(dot(surface.normal, direction)), 1.0);
    return 1.0 - largest_of(surface.layers.sheen) * sheen_albedo(surface.layers.sheen_gloss, cosine);
}

// A thin wall's lobe for a light behind it is that of the light's mirror image.
fn thin_transmission(surface: Surface, to_light: vec3f, to_eye: vec3f) -> vec3f {
    let mirrored = reflect(to_light, surface.normal);
    let lobe = ggx(white_metal(surface, surface.normal, surface.layers.transmitted_gloss), mirrored, to_eye);
    let cosine = saturate(dot(to_eye, normalize(mirrored + to_eye)));
    let reflected = fresnel(surface.specular, grazing_reflectance(surface), cosine);
    return surface.layers.transmitted * lobe * (1.0 - largest_of(reflected));
}

fn layered_reflection(light: Light, surface: Surface, position: vec3f, to_eye: vec3f) -> vec3f {
    let arriving = incident(light, position);
    if all(arriving.color == vec3f(0.0)) {
        return vec3f(0.0);
    }
    let layers = surface.layers;
    let to_light = arriving.direction;
    let n_l = dot(surface.normal, to_light);
    var color = vec3f(0.0);
    if n_l > 0.0 {
        color = (diffuse_color(surface) / PI + ggx(surface, to_light, to_eye)) * n_l;
    } else if any(layers.transmitted > vec3f(0.0)) {
        color = thin_transmission(surface, to_light, to_eye) * -n_l;
    }
    if any(layers.sheen > vec3f(0.0)) {
        color *= min(under_sheen(surface, to_eye), under_sheen(surface, to_light));
        if n_l > 0.0 {
            let n_h = dot(surface.normal, normalize(to_light + to_eye));
            color += layers.sheen * charlie(layers.sheen_gloss, min(n_l, 1.0), saturate(dot(surface.normal, to_eye)), n_h);
        }
    }
    if layers.coat > 0.0 {
        let share = coat_share(layers, to_eye);
        let facing = dot(layers.coat_normal, to_light);
        color *= 1.0 - share;
        if facing > 0.0 {
            color += ggx(coat_of(surface), to_light, to_eye) * facing * share;
        }
    }
    if all(color == vec3f(0.0)) {
        return color;
    }
    return color * arriving.color * light_shadow(light, surface, position);
}

fn layered_light(surface: Surface, position: vec3f) -> vec3f {
    let to_eye = toward_eye(position);
    let layers = surface.layers;
    let reflects = ENVIRONMENT && surface.reflection == REFLECTION_LIT;
    var color = ambient_light(surface);
    if ENVIRONMENT {
        color = with_reflection(color, surface, to_eye);
    }
    if any(layers.sheen > vec3f(0.0)) {
        // The lobe is wide, so the light that a matt surface gathers stands in for what it does.
        var even = surroundings.ambient / PI;
        if reflects {
            even += surface.environment * environment_toward(surface.normal, 1.0);
        }
        let albedo = sheen_albedo(layers.sheen_gloss, min(abs(dot(surface.normal, to_eye)), 1.0));
        color = color * under_sheen(surface, to_eye) + layers.sheen * albedo * even * surface.occlusion;
    }
    let share = coat_share(layers, to_eye);
    color = (color + surface.emissive) * (1.0 - share);
    if reflects && layers.coat > 0.0 {
        color += share * surface.environment * image_based_light(coat_of(surface), to_eye);
    }
    let list = light_list(position, false);
    for (var slot = list.x; slot < list.y; slot++) {
        color += layered_reflection(lights[listed_light(slot)], surface, position, to_eye);
    }
    return clamp(color, vec3f(0.0), vec3f(BRIGHTEST / surroundings.exposure));
}
