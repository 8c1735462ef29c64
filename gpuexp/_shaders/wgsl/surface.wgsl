// What lighting needs to know of a point, and how the G-buffer packs it.
#import enum/Model
#import enum/Reflection

struct Surface {
    albedo: vec3f,
    occlusion: f32,
    normal: vec3f,
    gloss: f32,      // roughness, or shininess
    specular: vec3f, // the reflectance of a dielectric, or the specular colour
    metalness: f32,  // or the specular strength
    emissive: vec3f,
    environment: f32,
    model: u32,
    reflection: u32,
    receives_shadow: u32,
    marks: u32,      // four bits that choose light functions, under the six of a tag
}

// The square root spends the 8 bits of a colour where the eye tells them apart.
fn pack_surface(surface: Surface) -> vec4u {
    let flags = surface.model | (surface.reflection << 2u) | (surface.receives_shadow << 5u)
        | (surface.marks << 6u);
    return vec4u(
        pack4x8unorm(vec4f(sqrt(surface.albedo), surface.occlusion)),
        pack2x16snorm(oct_encode(surface.normal)),
        pack4x8unorm(vec4f(sqrt(surface.specular), surface.metalness)),
        pack2x16float(vec2f(surface.gloss, 0.0)) | (flags << 16u),
    );
}

fn unpack_surface(texel: vec4u, emissive: vec4f) -> Surface {
    let diffuse = unpack4x8unorm(texel.x);
    let specular = unpack4x8unorm(texel.z);
    let flags = texel.w >> 16u;
    return Surface(
        diffuse.rgb * diffuse.rgb, diffuse.a,
        oct_decode(unpack2x16snorm(texel.y)), unpack2x16float(texel.w & 0xffffu).x,
        specular.rgb * specular.rgb, specular.a,
        emissive.rgb, emissive.a,
        flags & 3u, (flags >> 2u) & 7u, (flags >> 5u) & 1u, flags >> 6u,
    );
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
