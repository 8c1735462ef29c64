fn is_on_other_side(clip: vec4f) -> bool {
    return false;
}
