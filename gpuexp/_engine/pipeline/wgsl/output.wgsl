// Linear light to sRGB, with no tone mapping, and then the overlay, which is sRGB already.
#import color
#import pixel/pixel
#import read/sampler

@group(0) var source: texture_2d<f32>;
@group(0) var overlay: texture_2d<f32>;
@group(0) var output: texture_storage_2d<rgba8unorm, write>;

fn fetch(image: texture_2d<f32>, pixel: Pixel) -> vec4f {
    if all(vec2f(textureDimensions(image)) == pixel.size) {
        return textureLoad(image, pixel.xy, 0);
    }
    return bilinear(image, pixel.uv);
}

@compute @workgroup_size(8, 8)
fn compute_main(@builtin(global_invocation_id) thread: vec3u) {
    let size = textureDimensions(output);
    if all(thread.xy < size) {
        let pixel = pixel_at(thread.xy, size);
        let color = saturate(fetch(source, pixel));
        let above = fetch(overlay, pixel);
        // The picture is premultiplied after encoding, as cards and browsers have it.
        let cover = select(color.a, 1.0, color.a == 0.0);
        let encoded = vec4f(linear_to_srgb(color.rgb / cover) * cover, color.a);
        textureStore(output, thread.xy, above + encoded * (1.0 - above.a));
    }
}
