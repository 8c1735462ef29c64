// The G-buffer, written from compute.
#import surface
#import view
#import motion_store

@group(0) var gbuffer_store: texture_storage_2d<rgba32uint, write>;
@group(0) var emissive_store: texture_storage_2d<rgba16float, write>;

fn store_texels(xy: vec2u, packed: vec4u, emissive: vec4f, motion: vec2f) {
    if all(xy < textureDimensions(gbuffer_store)) {
        textureStore(gbuffer_store, xy, packed);
        textureStore(emissive_store, xy, emissive);
        store_motion(xy, motion);
    }
}

fn write_surface(xy: vec2u, surface: Surface, motion: vec2f) {
    store_texels(xy, pack_surface(surface), pack_emission(surface, view.exposure), motion);
}

fn write_background(xy: vec2u) {
    store_texels(xy, vec4u(), vec4f(), vec2f());
}
