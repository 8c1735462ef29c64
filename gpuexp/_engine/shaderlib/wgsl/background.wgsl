// What shows where no surface is drawn.
#import color
#import enum/Backdrop
#import light/lights
#import view

override BACKDROP: u32 = 0;
override ENCODED_BACKDROP: bool = false;

@group(0) var backdrop_image: texture_2d<f32>;
@group(0) var backdrop_cube: texture_cube<f32>;
@group(0) var backdrop_sampler: sampler;

// As in pygfx, a gradient mixes in sRGB, and an image's first row is at the bottom.
fn standard_background(uv: vec2f) -> vec4f {
    let corners = surroundings.corners;
    let tint = mix(mix(corners[2], corners[3], uv.x), mix(corners[0], corners[1], uv.x), uv.y);
    var color = tint;
    if BACKDROP == BACKDROP_IMAGE {
        color *= textureSampleLevel(backdrop_image, backdrop_sampler, vec2f(uv.x, 1.0 - uv.y), 0.0);
    } else if BACKDROP == BACKDROP_SKYBOX {
        let ray = (surroundings.sky_from_world * vec4f(ray_through(uv), 0.0)).xyz;
        let direction = ray * vec3f(-1.0, 1.0, 1.0);
        color *= textureSampleLevel(backdrop_cube, backdrop_sampler, direction, 0.0);
    }
    let is_srgb = BACKDROP == BACKDROP_GRADIENT || ENCODED_BACKDROP;
    return vec4f(select(color.rgb, srgb_to_linear(color.rgb), is_srgb), color.a);
}

// Exposed and premultiplied, as "color" holds it.
fn background_color(uv: vec2f) -> vec4f {
    let color = hooked_background(uv);
    return vec4f(min(color.rgb * surroundings.exposure, vec3f(BRIGHTEST)), 1.0) * color.a;
}
