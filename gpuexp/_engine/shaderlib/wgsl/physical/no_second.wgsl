fn is_behind_second(clip: vec4f) -> bool {
    return false;
}
