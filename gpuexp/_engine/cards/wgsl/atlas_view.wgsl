// A layer of an atlas over a chequerboard, under the outlines of its regions.
@group(0) var layer: texture_2d<f32>;
@group(0) var outlines: texture_2d<f32>;
@group(0) var<uniform> placement: vec4f; // the layer's corner on the screen, and its scale
@group(0) var output: texture_storage_2d<rgba8unorm, write>;

@compute @workgroup_size(8, 8)
fn compute_main(@builtin(global_invocation_id) thread: vec3u) {
    if any(thread.xy >= textureDimensions(output)) {
        return;
    }
    let check = 0.2 + 0.05 * f32(((thread.x ^ thread.y) >> 3u) & 1u);
    var color = vec3f(0.0);
    for (var tap = 0u; tap < 16u; tap++) {
        let point = vec2f(thread.xy) + (vec2f(vec2u(tap & 3u, tap >> 2u)) + 0.5) / 4.0;
        let texel = (point - placement.xy) / placement.z;
        if all(texel >= vec2f(0.0)) && all(texel < vec2f(textureDimensions(layer))) {
            let drawn = textureLoad(layer, vec2u(texel), 0);
            color += drawn.rgb + check * (1.0 - drawn.a);
        } else {
            color += vec3f(0.07);
        }
    }
    let outline = textureLoad(outlines, thread.xy, 0);
    textureStore(output, thread.xy, vec4f(mix(color / 16.0, outline.rgb, outline.a), 1.0));
}
