// Light from the environment cube. A panorama's is prefiltered; in others, mip levels stand in.
#import color
#import light/brdf
#import light/lights
#import read/sampler

override ENCODED_ENVIRONMENT: bool = false;
override PANORAMA: bool = false; // the scene has one, which a probe may stand in for
override PREFILTERED: bool = false;
override PROBED: bool = false; // it was drawn in this frame, and so is exposed already

@group(0) var environment: texture_cube<f32>;

fn environment_toward(direction: vec3f, roughness: f32) -> vec3f {
    let levels = f32(textureNumLevels(environment));
    let spread = PI * roughness * roughness / (1.0 + roughness);
    var level = clamp(levels + log2(max(spread, 1e-6)), 0.0, levels);
    let scale = select(surroundings.environment_scale, 1.0 / surroundings.exposure, PROBED);
    if PREFILTERED {
        // As in _pixels/prefilter.py: the level of 16 texels a side is for a roughness of 1.
        level = (levels - 5.0) * pow(clamp(roughness, 1e-9, 1.0), 2.0 / 3.0);
    }
    // Cube maps are left-handed.
    let texel = textureSampleLevel(
        environment, linear_sampler, direction * vec3f(-1.0, 1.0, 1.0), level).rgb;
    return select(texel, srgb_to_linear(texel), ENCODED_ENVIRONMENT) * scale;
}

// Least-squares fits to the integrals of `ggx`, within 0.015 of them where n_v is over 0.2: the light
// that one bounce loses, and the part of the rest that Schlick's term weighs.
fn fitted_split_sum(roughness: f32, n_v: f32) -> vec2f {
    const LOST = mat4x4f(
        0.0802, -1.2938, 4.1325, -2.2363,
        -1.3118, 9.444, -15.7574, 7.0231,
        1.8289, -6.4338, 4.3117, 0.6512,
        0.3103, -4.3187, 9.6085, -6.0275,
    );
    const GRAZING = mat4x4f(
        -0.0183, 1.3396, -2.9149, 1.612,
        0.0005, -0.8351, 5.8305, -4.0616,
        0.0806, -0.0677, -3.8809, 4.0279,
        -0.1131, 1.3326, -2.204, 0.7823,
    );
    let away = powers_of(1.0 - n_v);
    let fifth = away.z * away.w;
    let tenth = fifth * fifth;
    let rough = powers_of(roughness);
    let kept = 1.0 - saturate(roughness * dot(rough, LOST * vec4f(1.0, away.z, fifth, tenth)));
    let polished = powers_of(1.0 / (1.0 + 25.0 * rough.w));
    let grazing = dot(polished, GRAZING * vec4f(away.w, fifth, tenth, tenth * tenth));
    return vec2f(kept, 0.0) + vec2f(-1.0, 1.0) * clamp(grazing, 0.0, kept);
}

fn powers_of(x: f32) -> vec4f {
    return vec4f(1.0, x, x * x, x * x * x);
}

// A scale for head-on reflectance, and one for grazing. Without a panorama it is Karis's rougher fit,
// as in pygfx.
fn split_sum(roughness: f32, n_v: f32) -> vec2f {
    if PANORAMA {
        return fitted_split_sum(roughness, n_v);
    }
    let fit = vec4f(1.0, 0.0425, 1.04, -0.04) - roughness * vec4f(1.0, 0.0275, 0.572, -0.022);
    let rim = min(fit.x * fit.x, exp2(-9.28 * n_v)) * fit.x + fit.y;
    return fit.zw + vec2f(-1.04, 1.04) * rim;
}

// What is reflected at once; and Fdez-Aguera's term for light that scatters more than once.
fn specular_albedo(surface: Surface, n_v: f32) -> mat2x3f {
    let head_on = head_on_reflectance(surface);
    let sums = split_sum(surface.gloss, n_v);
    let once = head_on * sums.x + grazing_reflectance(surface) * sums.y;
    let lost = 1.0 - sums.x - sums.y;
    let average = mix(head_on, vec3f(1.0), 1.0 / 21.0);
    return mat2x3f(once, once * average * lost / (1.0 - lost * average));
}

fn image_based_light(surface: Surface, to_eye: vec3f) -> vec3f {
    let roughness = surface.gloss;
    let n_v = saturate(dot(surface.normal, to_eye));
    let peak = mix(reflect(-to_eye, surface.normal), surface.normal, roughness * roughness);
    let sharp = environment_toward(normalize(peak), roughness);
    let even = environment_toward(surface.normal, 1.0);

    let bounces = specular_albedo(surface, n_v);
    let scattered = bounces[0] + bounces[1];
    let diffuse = diffuse_color(surface) * (1.0 - max(scattered.r, max(scattered.g, scattered.b)));

    // Lagarde's occlusion of a specular lobe.
    let narrow = exp2(-16.0 * roughness - 1.0);
    let open = saturate(pow(max(n_v + surface.occlusion, 1e-6), narrow) - 1.0 + surface.occlusion);
    return (sharp * bounces[0] + even * bounces[1]) * open + diffuse * even * surface.occlusion;
}

fn with_reflection(color: vec3f, surface: Surface, to_eye: vec3f) -> vec3f {
    if surface.reflection == REFLECTION_LIT && surface.model == MODEL_PBR {
        return color + surface.environment * image_based_light(surface, to_eye);
    }
    let mirrored = environment_toward(reflect(-to_eye, surface.normal), 0.0);
    let share = surface.environment * surface.metalness;
    switch surface.reflection {
        case REFLECTION_LIT: { return color + mirrored * surface.specular * share; }
        case REFLECTION_MULTIPLY: { return mix(color, color * mirrored, share); }
        case REFLECTION_MIX: { return mix(color, mirrored, share); }
        case REFLECTION_ADD: { return color + mirrored * share; }
        default: { return color; }
    }
}
