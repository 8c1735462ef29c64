// Punctual lights and their shadows, in pygfx's units.
#import struct/Light
#import struct/Surroundings
#import enum/LightFlag
#import enum/LightKind
#import color
#import view
#import shadow_maps

override SHADOWS: bool = false;
override SUN_ONLY: bool = false; // there is one light, and it is directional
override FAR: bool = false; // `view.origin` may be other than zero
override CASCADES: u32 = 1; // the shadow maps of a directional light

@group(0) var<uniform> surroundings: Surroundings;
@group(0) var<storage> lights: array<Light>;
@group(0) var<storage> shadow_matrices: array<mat4x4f>;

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

fn relative_light_position(light: Light) -> vec3f {
    if !FAR {
        return light.position;
    }
    // `max` stops a compiler from adding the remainder first, which would round it away.
    return max(light.position - view.origin, vec3f(-1e30)) + light.remainder;
}

fn incident(light: Light, position: vec3f) -> Incident {
    return relative_incident(light, to_relative(position));
}

// From here on, positions are relative to `view.origin`.
fn relative_incident(light: Light, position: vec3f) -> Incident {
    if SUN_ONLY || light.kind == LIGHT_KIND_DIRECTIONAL {
        return Incident(-light.direction, light.color);
    }
    let is_gltf = (light.flags & LIGHT_FLAG_GLTF_FALLOFF) != 0u;
    let to_light = relative_light_position(light) - position;
    let span = max(length(to_light), 1e-6);
    let direction = to_light / span;
    var strength = 1.0 / max(pow(span, light.decay), select(0.01, 1e-12, is_gltf));
    if light.reach > 0.0 {
        let squared = span * span / (light.reach * light.reach);
        let window = saturate(1.0 - squared * squared);
        strength *= window * select(window, 1.0, is_gltf);
    }
    if light.kind == LIGHT_KIND_SPOT {
        let inward = dot(direction, -light.direction) - light.cone.x;
        let share = saturate(inward / max(light.cone.y - light.cone.x, 1e-6));
        strength *= share * share * select(3.0 - 2.0 * share, 1.0, is_gltf);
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
        let away = position - relative_light_position(light);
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
    let lit = shadow_comparison(uv, layer, depth);
    return select(1.0, lit, clip.w > 0.0 && all(abs(clip.xy) <= vec2f(clip.w * 1.0001)));
}

// Four bilinear taps on a rotated square: about as soft as pygfx's seventeen.
fn filtered_shadow(clip: vec4f, layer: i32, bias: f32, arm: vec2f) -> f32 {
    let across = vec2f(-arm.y, arm.x);
    return 0.25 * (shadow_tap(clip, layer, bias, arm) + shadow_tap(clip, layer, bias, -arm)
        + shadow_tap(clip, layer, bias, across) + shadow_tap(clip, layer, bias, -across));
}

const ROUNDING_BIAS = 0.05; // in texels, for a surface that faces the light and is in the map
const SLOPE_MARGIN = 0.5;   // for a shading normal that is not the triangle's own
const STEEPEST = 32.0;

fn tangent_between(first: vec3f, second: vec3f) -> f32 {
    return length(cross(first, second)) / max(abs(dot(first, second)), 1.0 / STEEPEST);
}

// A surface that slopes away from the light is nearer to it in some of the filter's texels, and would
// shade itself there. A bias that covers the slope would let light in under whatever stands on it.
// So the texels that only such a bias would light are left out, and the others decide.
fn soft_shadow(light: Light, layer: i32, position: vec3f, normal: vec3f) -> f32 {
    let matrix = shadow_matrices[layer];
    let clip = matrix * vec4f(position, 1.0);
    let side = f32(textureDimensions(shadow_maps).x);
    var to_light = -light.direction;
    if !SUN_ONLY && light.kind != LIGHT_KIND_DIRECTIONAL {
        to_light = normalize(relative_light_position(light) - position);
    }
    // How much the depth grows over one texel's width toward the light.
    let rows = transpose(matrix);
    let width = 2.0 / side * inverseSqrt(min(dot(rows[0].xyz, rows[0].xyz), dot(rows[1].xyz, rows[1].xyz)));
    let texel = width * dot(rows[2].xyz - rows[3].xyz * (clip.z / clip.w), to_light);

    let arm = vec2f(1.25, 0.5) * select(1.0, 0.3, is_point(light));
    let rounding = select(0.0, ROUNDING_BIAS, (light.flags & LIGHT_FLAG_LIT_SIDES_CAST) != 0u);
    let lit = filtered_shadow(clip, layer, light.shadow_bias + rounding * texel, arm / side);
    // At a map's edge, the texels that the surface slopes down to may be missing.
    let is_at_edge = any(abs(clip.xy) > vec2f(clip.w * (1.0 - 2.0 / side)));
    if lit == 1.0 || (lit == 0.0 && !is_at_edge) {
        return lit;
    }
    // Depth is measured along a map's axis, so in perspective it also varies with the angle to that.
    let slope = tangent_between(normal, to_light) + tangent_between(rows[3].xyz, to_light);
    let bias = light.shadow_bias + length(arm + 1.0) * (slope + SLOPE_MARGIN) * texel;
    let shaded = 1.0 - filtered_shadow(clip, layer, bias, arm / side);
    // A bare plane has at least this share lit, or all if its depth does not vary. With less,
    // something stands on it.
    let tilt = saturate(100.0 * tangent_between(normal, normalize(rows[2].xyz)));
    let bare = mix(1.0, select(0.33, 0.12, is_point(light)), tilt);
    return select(lit / max(lit + shaded, bare), 1.0 - shaded, is_at_edge);
}

fn hard_shadow(layer: i32, position: vec3f) -> f32 {
    return shadow_tap(shadow_matrices[layer] * vec4f(position, 1.0), layer, 0.0, vec2f());
}

fn is_cascaded(light: Light) -> bool {
    return CASCADES > 1u && (SUN_ONLY || light.kind == LIGHT_KIND_DIRECTIONAL);
}

const CASCADE_FADE = 0.2; // of a sphere's radius, and of the shadow distance

// Each cascade serves a sphere, and hands over to the next through the sphere's outer shell.
fn cascaded_shadow(light: Light, position: vec3f, normal: vec3f, soft: bool) -> f32 {
    var left = saturate((1.0 - abs(dot(surroundings.shadow_depth, vec4f(position, 1.0)))) / CASCADE_FADE);
    var lit = 1.0 - left;
    for (var cascade = 0u; cascade < CASCADES && left > 0.0; cascade++) {
        let sphere = surroundings.cascades[cascade];
        let share = left * saturate((1.0 - distance(position, sphere.xyz) / sphere.w) / CASCADE_FADE);
        if share > 0.0 {
            let layer = i32(light.shadow_layer) + i32(cascade);
            if soft {
                lit += share * soft_shadow(light, layer, position, normal);
            } else {
                lit += share * hard_shadow(layer, position);
            }
            left -= share;
        }
    }
    return lit + left;
}
