fn is_of_other_pass(xy: vec2f, depth: f32) -> bool {
    return false;
}
