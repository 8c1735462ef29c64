// The one place where a surface is lit, for the deferred and the forward pass alike.
#import color
#import light/lights
#import light/environment
#import optional/light

override ENVIRONMENT: bool = false;
override PBR: bool = true;
override PHONG: bool = true;
override TONE_MAPPED: bool = false;

fn ambient_light(surface: Surface) -> vec3f {
    return diffuse_color(surface) / PI * surroundings.ambient * surface.occlusion;
}

fn light_shadow(light: Light, surface: Surface, position: vec3f) -> f32 {
    if SHADOWS && light.shadow_layer >= 0.0 && surface.receives_shadow == 1u {
        let relative = to_relative(position);
        if is_cascaded(light) {
            return cascaded_shadow(light, relative, surface.normal, true);
        }
        return soft_shadow(light, shadow_layer(light, relative), relative, surface.normal);
    }
    return 1.0;
}

fn reflected_light(light: Light, surface: Surface, position: vec3f, to_eye: vec3f) -> vec3f {
    if has_layers(surface) {
        return layered_reflection(light, surface, position, to_eye);
    }
    return base_reflection(light, surface, position, to_eye);
}

fn base_reflection(light: Light, surface: Surface, position: vec3f, to_eye: vec3f) -> vec3f {
    let arriving = incident(light, position);
    var strength = dot(surface.normal, arriving.direction);
    if strength <= 0.0 || all(arriving.color == vec3f(0.0)) {
        return vec3f(0.0);
    }
    strength *= light_shadow(light, surface, position);
    var specular = vec3f(0.0);
    if PBR && surface.model == MODEL_PBR {
        specular = ggx(surface, arriving.direction, to_eye);
    } else if PHONG {
        specular = blinn_phong(surface, arriving.direction, to_eye);
    }
    return (diffuse_color(surface) / PI + specular) * arriving.color * strength;
}

fn standard_light(surface: Surface, position: vec3f) -> vec3f {
    if has_layers(surface) {
        return layered_light(surface, position);
    }
    let to_eye = toward_eye(position);
    var color = surface.emissive;
    if surface.model != MODEL_UNLIT {
        color += ambient_light(surface);
        let list = light_list(position, false);
        for (var slot = list.x; slot < list.y; slot++) {
            color += base_reflection(lights[listed_light(slot)], surface, position, to_eye);
        }
    }
    if PANORAMA && PHONG && surface.model == MODEL_PHONG {
        color += surface.albedo * environment_toward(surface.normal, 1.0) * surface.occlusion;
    }
    if ENVIRONMENT {
        color = with_reflection(color, surface, to_eye);
    }
    return clamp(color, vec3f(0.0), vec3f(BRIGHTEST / surroundings.exposure));
}

// Exposure comes ahead of storing, since daylight in real units would overflow a half float.
fn exposed_light(surface: Surface, relative: vec3f) -> vec3f {
    return hooked_light(surface, shaded_point(relative)) * surroundings.exposure;
}

fn lit_color(surface: Surface, position: vec3f) -> vec4f {
    return vec4f(exposed_light(surface, to_relative(position)), 1.0);
}

// pygfx blends into 8 bits, so a highlight on faint glass is as faint as the glass.
fn blended_light(surface: Surface, relative: vec3f) -> vec3f {
    let light = exposed_light(surface, relative);
    return select(saturate(light), storable(light), TONE_MAPPED);
}
