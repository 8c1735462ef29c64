// A picture at another size, in linear light: bilinear along an axis that grows, and a box along
// one that shrinks. Pictures are sRGB, premultiplied after encoding.
@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var output: texture_storage_2d<rgba8unorm, write>;

fn cover(color: vec4f) -> f32 {
    return select(color.a, 1.0, color.a == 0.0);
}

fn fetch(texel: vec2i) -> vec4f {
    let color = textureLoad(source, clamp(texel, vec2i(0), vec2i(textureDimensions(source)) - 1), 0);
    let is_nan = (bitcast<vec4u>(color) & vec4u(0x7fffffffu)) > vec4u(0x7f800000u);
    return select(saturate(color), vec4f(0.0), is_nan);
}

fn decoded(color: vec4f) -> vec4f {
    return vec4f(srgb_to_linear(color.rgb / cover(color)) * cover(color), color.a);
}

fn encoded(color: vec4f) -> vec4f {
    return vec4f(linear_to_srgb(color.rgb / cover(color)) * cover(color), color.a);
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) thread: vec3u) {
    let size = textureDimensions(output);
    if any(thread.xy >= size) {
        return;
    }
    if all(size == textureDimensions(source)) {
        textureStore(output, thread.xy, round(fetch(vec2i(thread.xy)) * 255.0) / 255.0);
        return;
    }
    // A box one texel wide weighs its two neighbours just as bilinear filtering does.
    let scale = vec2f(textureDimensions(source)) / vec2f(size);
    let width = max(scale, vec2f(1.0));
    let low = (vec2f(thread.xy) + 0.5) * scale - width / 2.0;
    let high = low + width;
    var sum = vec4f(0.0);
    for (var y = floor(low.y); y < high.y; y += 1.0) {
        for (var x = floor(low.x); x < high.x; x += 1.0) {
            let corner = vec2f(x, y);
            let overlap = (min(corner + 1.0, high) - max(corner, low)) / width;
            sum += decoded(fetch(vec2i(corner))) * overlap.x * overlap.y;
        }
    }
    textureStore(output, thread.xy, encoded(sum));
}
