// Single scattering in even fog, marched through the shadow maps.
// The result is premultiplied: the light scattered toward the eye, and the fog's opacity.
#import struct/Fog
#import color
#import light/lights
#import pixel/pixel
#import read/depth

@group(0) var<uniform> fog: Fog;

// Henyey-Greenstein.
fn phase(cosine: f32) -> f32 {
    let g = fog.anisotropy;
    let base = 1.0 + g * g - 2.0 * g * cosine;
    return (1.0 - g * g) / (4.0 * PI * base * sqrt(base));
}

struct March {
    first: vec3f,
    stride: vec3f,
    ray: vec3f,
    kept: f32, // the share of light that crosses one stride
}

// The light is the same all along the ray, and the shadow coordinates advance evenly.
fn scatter_directional(light: Light, march: March) -> vec3f {
    var lit = 1.0 - pow(march.kept, f32(fog.steps));
    if SHADOWS && light.shadow_layer >= 0.0 {
        let layer = i32(light.shadow_layer);
        let first = shadow_matrices[layer] * vec4f(march.first, 1.0);
        let stride = shadow_matrices[layer] * vec4f(march.stride, 0.0);
        var weight = 1.0 - march.kept;
        lit = 0.0;
        for (var index = 0u; index < fog.steps; index++) {
            lit += weight * shadow_tap(first + stride * f32(index), layer, 0.0, vec2f(0.0));
            weight *= march.kept;
        }
    }
    return light.color * lit * phase(dot(march.ray, -light.direction));
}

fn scatter_local(light: Light, march: March) -> vec3f {
    var total = vec3f(0.0);
    var weight = 1.0 - march.kept;
    for (var index = 0u; index < fog.steps; index++) {
        let position = march.first + march.stride * f32(index);
        let arriving = incident(light, position);
        var share = weight * phase(dot(march.ray, arriving.direction));
        if SHADOWS && light.shadow_layer >= 0.0 {
            let layer = shadow_layer(light, position);
            share *= shadow_tap(shadow_matrices[layer] * vec4f(position, 1.0), layer, 0.0, vec2f());
        }
        total += arriving.color * share;
        weight *= march.kept;
    }
    return total;
}

fn shade(pixel: Pixel) -> vec4f {
    let near = world_position(pixel.uv, 1.0);
    let ray = ray_through(pixel.uv);
    let depth = stored_depth(pixel.uv);
    let to_surface = distance(view_position(pixel.uv, 1.0), view_position(pixel.uv, depth));
    let span = select(min(to_surface, fog.distance), fog.distance, depth == 0.0);
    let stride = span / f32(fog.steps);
    let first = near + ray * stride * grain(pixel.xy);
    let march = March(first, ray * stride, ray, max(exp(-fog.density * stride), 1e-30));

    let opacity = 1.0 - exp(-fog.density * span);
    var scattered = surroundings.ambient * opacity / PI;
    for (var index = 0u; index < surroundings.lights; index++) {
        let light = lights[index];
        if light.kind == LIGHT_KIND_DIRECTIONAL {
            scattered += scatter_directional(light, march);
        } else {
            scattered += scatter_local(light, march);
        }
    }
    return vec4f(storable(scattered * fog.color), opacity);
}
