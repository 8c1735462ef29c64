// The one place where a surface is lit, for the deferred and the forward pass alike.
#import color
#import light/lights
#import light/environment

override ENVIRONMENT: bool = false;
override PBR: bool = true;
override PHONG: bool = true;

fn light_surface(surface: Surface, position: vec3f) -> vec3f {
    let to_eye = toward_eye(position);
    var color = surface.emissive;
    if surface.model != MODEL_UNLIT {
        let diffuse = diffuse_color(surface) / PI;
        color += diffuse * surroundings.ambient * surface.occlusion;
        let count = select(unfolded(surroundings.lights), 1u, SUN_ONLY);
        for (var index = 0u; index < count; index++) {
            let light = lights[index];
            let arriving = incident(light, position);
            var strength = dot(surface.normal, arriving.direction);
            if strength <= 0.0 || all(arriving.color == vec3f(0.0)) {
                continue;
            }
            if SHADOWS && light.shadow_layer >= 0.0 && surface.receives_shadow == 1u {
                strength *= soft_shadow(light, position);
            }
            var specular = vec3f(0.0);
            if PBR && surface.model == MODEL_PBR {
                specular = ggx(surface, arriving.direction, to_eye);
            } else if PHONG {
                specular = blinn_phong(surface, arriving.direction, to_eye);
            }
            color += (diffuse + specular) * arriving.color * strength;
        }
    }
    if ENVIRONMENT {
        color = with_reflection(color, surface, to_eye);
    }
    return storable(color);
}
