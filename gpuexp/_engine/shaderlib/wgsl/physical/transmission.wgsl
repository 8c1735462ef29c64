// KHR_materials_transmission and KHR_materials_volume: the lit picture, seen through a surface.

// The blur at a roughness of 1, as a share of the picture's height. How far off things lie is not known.
const WIDEST_BLUR = 0.12;

// A surface that has no picture to refract is two draws: one multiplies, and the other adds.
override ONLY_TINT: bool = false;
override ONLY_OWN_LIGHT: bool = false;

@group(0) var refracted_picture: texture_2d<f32>;

// The way through the volume, in the world. The thickness is a length in the mesh's own space.
fn refracted_path(surface: Surface, ior: f32, object: u32, to_eye: vec3f) -> vec3f {
    let direction = refract(-to_eye, surface.normal, 1.0 / ior);
    let rows = pose_at(object, false);
    let adjugate = mat3x3f(
        cross(rows[1].xyz, rows[2].xyz),
        cross(rows[2].xyz, rows[0].xyz),
        cross(rows[0].xyz, rows[1].xyz),
    );
    let scale = abs(dot(adjugate[0], rows[0].xyz)) / max(length(adjugate * direction), 1e-30);
    return direction * surface.layers.thickness * scale;
}

// Four taps hide the corners of a coarse level's texels.
fn blurred_picture(uv: vec2f, roughness: f32) -> vec4f {
    let size = vec2f(textureDimensions(refracted_picture));
    let pixels = max(roughness * roughness - SMOOTHEST * SMOOTHEST, 0.0) * WIDEST_BLUR * size.y;
    let level = 0.5 * log2(1.0 + pixels * pixels);
    let arm = vec2f(0.6, 0.25) * pixels;
    let across = vec2f(-arm.y, arm.x);
    return 0.25 * (textureSampleLevel(refracted_picture, linear_sampler, uv + arm / size, level)
        + textureSampleLevel(refracted_picture, linear_sampler, uv - arm / size, level)
        + textureSampleLevel(refracted_picture, linear_sampler, uv + across / size, level)
        + textureSampleLevel(refracted_picture, linear_sampler, uv - across / size, level));
}

fn forward_color(whole: Surface, m: u32, in: Varyings) -> vec4f {
    let to_eye = toward_eye(shaded_point(in.position));
    let ior = materials[m].ior;
    let path = refracted_path(whole, ior, in.object, to_eye);
    var surface = whole;
    if whole.model == MODEL_PBR {
        // Transmission takes the place of diffuse light. With the metal's share in `specular`,
        // `albedo` is just what stays diffuse, for users' light functions too.
        let entering = diffuse_color(whole);
        surface.albedo = entering * (1.0 - whole.layers.transmission);
        surface.specular = head_on_reflectance(whole);
        surface.metalness = 0.0;
        surface.layers.transmitted = entering * whole.layers.transmission * exp(-materials[m].absorption * length(path));
        // Facets bend no light at an index of 1.
        surface.layers.transmitted_gloss = max(whole.gloss * sqrt(saturate(2.0 * ior - 2.0)), SMOOTHEST);
    }
    let bounces = specular_albedo(surface, saturate(dot(surface.normal, to_eye)));
    let passing = surface.layers.transmitted * (1.0 - largest_of(bounces[0] + bounces[1]))
        * under_sheen(surface, to_eye) * (1.0 - coat_share(surface.layers, to_eye));
    if ONLY_TINT {
        return vec4f(passing, 1.0);
    }
    let own = blended_light(surface, in.position);
    // Over a clear background the surface is clear too, but for its own light.
    let cover = max(1.0 - dot(passing, vec3f(1.0 / 3.0)), saturate(largest_of(own)));
    if ONLY_OWN_LIGHT {
        return vec4f(own, cover);
    }

    let exit = view.clip_from_relative * vec4f(in.position + path, 1.0);
    let behind = blurred_picture(uv_of(vec4f(exit.xyz, max(exit.w, 1e-6))), surface.layers.transmitted_gloss);
    return vec4f(storable(own + passing * behind.rgb), mix(cover, 1.0, behind.a));
}
