fn has_layers(surface: Surface) -> bool {
    return false;
}

fn layered_reflection(light: Light, surface: Surface, position: vec3f, to_eye: vec3f) -> vec3f {
    return vec3f(0.0);
}

fn layered_light(surface: Surface, position: vec3f) -> vec3f {
    return vec3f(0.0);
}
