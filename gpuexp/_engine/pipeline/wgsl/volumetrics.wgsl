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
    first: vec3f, // relative to `view.origin`
    stride: vec3f,
    ray: vec3f,
    thickness: f32, // the optical depth of one stride
}

// The steps, from x up to y, at which `first + stride * step` lies on the shadow map.
fn steps_on_map(first: vec2f, stride: vec2f) -> vec2u {
    let pace = select(stride, vec2f(1e-20), abs(stride) < vec2f(1e-20));
    let enter = min(-first / pace, (1.0 - first) / pace);
    let leave = max(-first / pace, (1.0 - first) / pace);
    let span = vec2f(ceil(max(enter.x, enter.y)), floor(min(leave.x, leave.y)) + 1.0);
    let steps = vec2u(clamp(span, vec2f(0.0), vec2f(f32(fog.steps))));
    return vec2u(steps.x, max(steps.x, steps.y));
}

fn light_at(at: vec3f, layer: i32) -> f32 {
    return shadow_comparison(at.xy, layer, saturate(at.z));
}

fn four_taps(at: vec3f, stride: vec3f, layer: i32) -> vec4f {
    return vec4f(
        light_at(at, layer),
        light_at(at + stride, layer),
        light_at(at + stride * 2.0, layer),
        light_at(at + stride * 3.0, layer),
    );
}

fn lit_through_cascades(light: Light, march: March) -> f32 {
    let kept = exp(-march.thickness);
    var seen = 0.0;
    for (var index = unfolded(fog.steps); index > 0u; index--) {
        let position = march.first + march.stride * f32(index - 1u);
        seen = cascaded_shadow(light, position, vec3f(), false) + kept * seen;
    }
    return seen * (1.0 - kept);
}

// The light is the same all along the ray, and its projection is orthographic, so a step is one
// tap and two sums. What is off the map is lit, and needs no steps.
fn scatter_directional(light: Light, march: March) -> vec3f {
    var lit = 1.0 - exp(-march.thickness * f32(fog.steps));
    if SHADOWS && light.shadow_layer >= 0.0 && is_cascaded(light) {
        lit = lit_through_cascades(light, march);
    } else if SHADOWS && light.shadow_layer >= 0.0 {
        let layer = i32(light.shadow_layer);
        let clip = shadow_matrices[layer] * vec4f(march.first, 1.0);
        let first = vec3f(uv_of(clip), clip.z);
        let stride = (shadow_matrices[layer] * vec4f(march.stride, 0.0)).xyz * vec3f(0.5, -0.5, 1.0);
        let steps = steps_on_map(first.xy, stride.xy);
        let kept = exp(-march.thickness);
        let dimming = exp(-march.thickness * vec4f(0.0, 1.0, 2.0, 3.0));
        let kept_over_four = exp(-march.thickness * 4.0);
        // From the far end, so that each step dims the sum of those behind it. Eight taps are
        // asked for at once: a GPU with few threads to run would otherwise wait for each in turn.
        var seen = 0.0;
        var index = steps.y;
        for (; index >= steps.x + 8u; index -= 8u) {
            let nearer = four_taps(first + stride * f32(index - 8u), stride, layer);
            let farther = four_taps(first + stride * f32(index - 4u), stride, layer);
            seen = dot(farther, dimming) + kept_over_four * seen;
            seen = dot(nearer, dimming) + kept_over_four * seen;
        }
        for (; index > steps.x; index--) {
            seen = light_at(first + stride * f32(index - 1u), layer) + kept * seen;
        }
        let reaching = exp(-march.thickness * vec2f(steps));
        lit += seen * (1.0 - kept) * reaching.x - (reaching.x - reaching.y);
    }
    return light.color * lit * phase(dot(march.ray, -light.direction));
}

// The steps, from x up to y, that the light may reach.
fn steps_in_reach(light: Light, march: March) -> vec2u {
    let steps = unfolded(fog.steps);
    if light.reach <= 0.0 {
        return vec2u(0u, steps);
    }
    let along = dot(relative_light_position(light) - march.first, march.ray);
    let aside = relative_light_position(light) - march.first - march.ray * along;
    let squared = light.reach * light.reach - dot(aside, aside);
    if squared <= 0.0 {
        return vec2u(0u);
    }
    let ends = (along + vec2f(-1.0, 1.0) * sqrt(squared)) / max(length(march.stride), 1e-18);
    return vec2u(clamp(ceil(ends), vec2f(0.0), vec2f(f32(steps))));
}

fn scatter_local(light: Light, march: March) -> vec3f {
    let steps = steps_in_reach(light, march);
    var total = vec3f(0.0);
    let kept = exp(-march.thickness);
    var weight = (1.0 - kept) * exp(-march.thickness * f32(steps.x));
    for (var index = steps.x; index < steps.y; index++) {
        let position = march.first + march.stride * f32(index);
        let arriving = relative_incident(light, position);
        var share = weight * phase(dot(march.ray, arriving.direction));
        if SHADOWS && light.shadow_layer >= 0.0 {
            share *= hard_shadow(shadow_layer(light, position), position);
        }
        total += arriving.color * share;
        weight *= kept;
    }
    return total;
}

fn shade(pixel: Pixel) -> vec4f {
    let near = relative_position(pixel.uv, 1.0);
    let ray = ray_through(pixel.uv);
    let depth = stored_depth(pixel.uv);
    let to_surface = distance(view_position(pixel.uv, 1.0), view_position(pixel.uv, depth));
    let span = select(min(to_surface, fog.distance), fog.distance, depth == 0.0);
    let stride = span / f32(fog.steps);
    let first = near + ray * stride * fract(grain(pixel.xy) + view.dither);
    let march = March(first, ray * stride, ray, fog.density * stride);

    let opacity = 1.0 - exp(-fog.density * span);
    var scattered = surroundings.ambient * opacity / PI + surroundings.panorama_mean * opacity;
    let list = light_list(shaded_point(near + ray * span), true);
    for (var slot = list.x; slot < list.y; slot++) {
        let light = lights[listed_light(slot)];
        if light.kind == LIGHT_KIND_DIRECTIONAL {
            scattered += scatter_directional(light, march);
        } else {
            scattered += scatter_local(light, march);
        }
    }
    return vec4f(storable(scattered * fog.color * surroundings.exposure), opacity);
}
