// What lighting needs to know of a point, and how the G-buffer packs it.
#import color
#import enum/Model
#import enum/Reflection
#import struct/Surface

// Of a material with a coat or sheen. It is stored as the sign of the gloss.
const MARK_LAYERED = 1024u;

// The square root spends the 8 bits of a colour where the eye tells them apart.
fn pack_surface(surface: Surface) -> vec4u {
    let flags = surface.model | (surface.reflection << 2u) | (surface.receives_shadow << 5u)
        | (surface.marks << 6u);
    let layered = (surface.marks & MARK_LAYERED) << 5u;
    let gloss = pack2x16float(vec2f(surface.gloss, 0.0)) & 0x7fffu;
    return vec4u(
        pack4x8unorm(vec4f(sqrt(surface.albedo), surface.occlusion)),
        pack2x16snorm(oct_encode(surface.normal)),
        pack4x8unorm(vec4f(sqrt(surface.specular), surface.metalness)),
        gloss | layered | (flags << 16u),
    );
}

// Emission is exposed first, so that any unit fits half floats. A strength of reflections that would
// not fit is stored as its eighth root, negated.
fn pack_emission(surface: Surface, exposure: f32) -> vec4f {
    var strength = max(surface.environment, 0.0);
    if strength > BRIGHTEST || strength < 1e-4 {
        strength = -sqrt(sqrt(sqrt(strength)));
    }
    return vec4f(storable(surface.emissive * exposure), strength);
}

fn unpack_emission(texel: vec4f, exposure: f32) -> vec4f {
    let fourth = (texel.a * texel.a) * (texel.a * texel.a);
    return vec4f(texel.rgb / exposure, select(texel.a, fourth * fourth, texel.a < 0.0));
}

fn unpack_surface(texel: vec4u, emissive: vec4f) -> Surface {
    let diffuse = unpack4x8unorm(texel.x);
    let specular = unpack4x8unorm(texel.z);
    let flags = texel.w >> 16u;
    var surface: Surface;
    surface.albedo = diffuse.rgb * diffuse.rgb;
    surface.occlusion = diffuse.a;
    surface.normal = oct_decode(unpack2x16snorm(texel.y));
    surface.gloss = unpack2x16float(texel.w & 0x7fffu).x;
    surface.specular = specular.rgb * specular.rgb;
    surface.metalness = specular.a;
    surface.emissive = emissive.rgb;
    surface.environment = emissive.a;
    surface.model = flags & 3u;
    surface.reflection = (flags >> 2u) & 7u;
    surface.receives_shadow = (flags >> 5u) & 1u;
    surface.marks = (flags >> 6u) | ((texel.w >> 5u) & MARK_LAYERED);
    return surface;
}

// Octahedral encoding.
fn oct_encode(normal: vec3f) -> vec2f {
    let n = normal / (abs(normal.x) + abs(normal.y) + abs(normal.z));
    let signs = select(vec2f(-1.0), vec2f(1.0), n.xy >= vec2f(0.0));
    return select(n.xy, (1.0 - abs(n.yx)) * signs, n.z < 0.0);
}

fn oct_decode(encoded: vec2f) -> vec3f {
    let z = 1.0 - abs(encoded.x) - abs(encoded.y);
    let signs = select(vec2f(-1.0), vec2f(1.0), encoded >= vec2f(0.0));
    return normalize(vec3f(encoded - signs * max(-z, 0.0), z));
}
