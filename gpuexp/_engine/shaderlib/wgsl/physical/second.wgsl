@group(0) var second_glass_depth: texture_depth_2d;

fn is_behind_second(clip: vec4f) -> bool {
    return is_behind(depth_of_glass(second_glass_depth, clip), clip);
}
