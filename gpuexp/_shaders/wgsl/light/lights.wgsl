// Punctual lights and their shadows, in pygfx's units.
#import struct/Light
#import struct/Surroundings
#import enum/LightKind
#import color
#import view

override SHADOWS: bool = false;
override SUN_ONLY: bool = false; // there is one light, and it is directional
override CASCADES: u32 = 1; // the shadow maps of a directional light

@group(0) var<uniform> surroundings: Surroundings;
@group(0) var<storage> lights: array<Light>;
@group(0) var<storage> shadow_matrices: array<mat4x4f>;
@group(0) var shadow_maps: texture_depth_2d_array;
@group(0) var shadow_sampler: sampler_comparison;

// `count`, in a form that no driver can fold. Where a loop ends at a plain uniform, Mesa 22's
// lavapipe specialises the shader again at every submit, and leaks a quarter of a MB each time.
fn unfolded(count: u32) -> u32 {
    return count * min(arrayLength(&lights), 1u);
}

fn light_count() -> u32 {
    return select(unfolded(surroundings.lights), 1u, SUN_ONLY);
}

// The slots, from x up to y, of the lights that may reach a point; or `along_ray`, any point on the
// line of sight through it.
fn light_list(position: vec3f, along_ray: bool) -> vec2u {
    return hooked_light_list(position, along_ray);
}

// A slot's index in `lights`.
fn listed_light(slot: u32) -> u32 {
    return hooked_listed_light(slot);
}

fn standard_light_list(position: vec3f, along_ray: bool) -> vec2u {
    return vec2u(0u, light_count());
}

fn standard_listed_light(slot: u32) -> u32 {
    return slot;
}

struct Incident {
    direction: vec3f, // toward the light
    color: vec3f,
}

fn incident(light: Light, position: vec3f) -> Incident {
    if SUN_ONLY || light.kind == LIGHT_KIND_DIRECTIONAL {
        return Incident(-light.direction, light.color);
    }
    let span = max(distance(light.position, position), 1e-6);
    let direction = (light.position - position) / span;
    var strength = 1.0 / max(pow(span, light.decay), 0.01);
    if light.reach > 0.0 {
        let squared = span * span / (light.reach * light.reach);
        let window = saturate(1.0 - squared * squared);
        strength *= window * window;
    }
    if light.kind == LIGHT_KIND_SPOT {
        let inward = dot(direction, -light.direction) - light.cone.x;
        strength *= smoothstep(0.0, 1.0, inward / max(light.cone.y - light.cone.x, 1e-6));
    }
    return Incident(direction, light.color * strength);
}

fn is_point(light: Light) -> bool {
    return !SUN_ONLY && light.kind == LIGHT_KIND_POINT;
}

// A point light has six layers, facing +x, -x, +y, -y, +z and -z.
fn shadow_layer(light: Light, position: vec3f) -> i32 {
    var face = 0;
    if is_point(light) {
        let away = position - light.position;
        let size = abs(away);
        if size.x >= max(size.y, size.z) {
            face = i32(away.x < 0.0);
        } else {
            face = select(4 + i32(away.z < 0.0), 2 + i32(away.y < 0.0), size.y >= size.z);
        }
    }
    return i32(light.shadow_layer) + face;
}

// The share of light that arrives. Outside the map, all of it does.
fn shadow_tap(clip: vec4f, layer: i32, bias: f32, offset: vec2f) -> f32 {
    let depth = saturate(clip.z / clip.w + bias);
    let uv = uv_of(clip) + offset;
    let lit = textureSampleCompareLevel(shadow_maps, shadow_sampler, uv, layer, depth);
    return select(1.0, lit, clip.w > 0.0 && all(abs(clip.xy) <= vec2f(clip.w * 1.0001)));
}

// Four bilinear taps on a rotated square: about as soft as pygfx's seventeen.
fn soft_shadow(light: Light, layer: i32, position: vec3f) -> f32 {
    let clip = shadow_matrices[layer] * vec4f(position, 1.0);
    let spread = select(1.0, 0.3, is_point(light));
    let arm = vec2f(1.25, 0.5) * spread / vec2f(textureDimensions(shadow_maps));
    let across = vec2f(-arm.y, arm.x);
    return 0.25 * (shadow_tap(clip, layer, light.shadow_bias, arm)
        + shadow_tap(clip, layer, light.shadow_bias, -arm)
        + shadow_tap(clip, layer, light.shadow_bias, across)
        + shadow_tap(clip, layer, light.shadow_bias, -across));
}

fn hard_shadow(layer: i32, position: vec3f) -> f32 {
    return shadow_tap(shadow_matrices[layer] * vec4f(position, 1.0), layer, 0.0, vec2f());
}

fn is_cascaded(light: Light) -> bool {
    return CASCADES > 1u && (SUN_ONLY || light.kind == LIGHT_KIND_DIRECTIONAL);
}

const CASCADE_FADE = 0.2; // of a sphere's radius

// Each cascade serves a sphere, and hands over to the next through the sphere's outer shell.
fn cascaded_shadow(light: Light, position: vec3f, soft: bool) -> f32 {
    var lit = 0.0;
    var left = 1.0;
    for (var cascade = 0u; cascade < CASCADES && left > 0.0; cascade++) {
        let sphere = surroundings.cascades[cascade];
        let share = left * saturate((1.0 - distance(position, sphere.xyz) / sphere.w) / CASCADE_FADE);
        if share > 0.0 {
            let layer = i32(light.shadow_layer) + i32(cascade);
            if soft {
                lit += share * soft_shadow(light, layer, position);
            } else {
                lit += share * hard_shadow(layer, position);
            }
            left -= share;
        }
    }
    return lit + left;
}
