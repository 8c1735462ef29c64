// What a physical material adds to a surface, and how a texel beside the G-buffer packs it.

struct Layers {
    coat_normal: vec3f,
    coat: f32,
    sheen: vec3f,
    sheen_gloss: f32,
    transmitted: vec3f, // the share of light from behind that passes, Fresnel aside
    coat_gloss: f32,
    transmission: f32,
    transmitted_gloss: f32,
    thickness: f32,     // in the mesh's own space
}

fn pack_layers(layers: Layers) -> vec4u {
    return vec4u(
        pack2x16snorm(oct_encode(layers.coat_normal)),
        pack2x16unorm(vec2f(layers.coat, layers.coat_gloss)),
        pack2x16unorm(layers.sheen.rg),
        pack2x16unorm(vec2f(layers.sheen.b, layers.sheen_gloss)),
    );
}

fn unpack_layers(texel: vec4u) -> Layers {
    let coat = unpack2x16unorm(texel.y);
    let sheen = vec4f(unpack2x16unorm(texel.z), unpack2x16unorm(texel.w));
    var layers: Layers;
    layers.coat_normal = oct_decode(unpack2x16snorm(texel.x));
    layers.coat = coat.x;
    layers.coat_gloss = coat.y;
    layers.sheen = sheen.rgb;
    layers.sheen_gloss = sheen.a;
    return layers;
}
