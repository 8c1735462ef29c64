// The one place where a surface is lit, for the deferred and the forward pass alike.
#import color
#import light/lights
#import light/environment

override ENVIRONMENT: bool = false;
override PBR: bool = true;
override PHONG: bool = true;

fn light_count() -> u32 {
    return select(unfolded(surroundings.lights), 1u, SUN_ONLY);
}

fn ambient_light(surface: Surface) -> vec3f {
    return diffuse_color(surface) / PI * surroundings.ambient * surface.occlusion;
}

fn light_shadow(light: Light, surface: Surface, position: vec3f) -> f32 {
    if SHADOWS && light.shadow_layer >= 0.0 && surface.receives_shadow == 1u {
        return soft_shadow(light, position);
    }
    return 1.0;
}

fn reflected_light(light: Light, surface: Surface, position: vec3f, to_eye: vec3f) -> vec3f {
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
    let to_eye = toward_eye(position);
    var color = surface.emissive;
    if surface.model != MODEL_UNLIT {
        color += ambient_light(surface);
        let count = light_count();
        for (var index = 0u; index < count; index++) {
            color += reflected_light(lights[index], surface, position, to_eye);
        }
    }
    if ENVIRONMENT {
        color = with_reflection(color, surface, to_eye);
    }
    return storable(color);
}
