fn fails_depth_test(clip: vec4f) -> bool {
    return false;
}
