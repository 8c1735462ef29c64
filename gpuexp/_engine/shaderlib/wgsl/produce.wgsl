// What a user's pass needs in order to produce the roles "surface" and "motion".
#import surface
#import view

// As glTF's default material is, but for these four values.
fn pbr_surface(albedo: vec3f, normal: vec3f, roughness: f32, metalness: f32) -> Surface {
    var surface: Surface;
    surface.albedo = saturate(albedo);
    surface.occlusion = 1.0;
    surface.normal = normalize(normal);
    surface.gloss = clamp(roughness, 0.0525, 1.0);
    surface.specular = vec3f(0.04);
    surface.metalness = saturate(metalness);
    surface.environment = 1.0;
    surface.model = MODEL_PBR;
    surface.reflection = REFLECTION_LIT;
    surface.receives_shadow = 1u;
    return surface;
}

fn pack_emissive(surface: Surface) -> vec4f {
    return pack_emission(surface, view.exposure);
}

// The motion of the point at pixel `xy`, which was at `before` a sixtieth of a second ago.
fn point_motion(xy: vec2f, before: vec3f) -> vec2f {
    let clip = view.previous_clip_from_relative * vec4f(to_relative(before), 1.0);
    return motion_from(xy, clip.xyw);
}
