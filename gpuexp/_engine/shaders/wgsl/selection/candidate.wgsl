// What a user's `choose` is given.
#import view
#import selection/tables

const SKIP = -1;

struct Candidate {
    object: u32,
    center: vec3f,      // of a box around it, in world space
    axes: mat3x3f,      // from there to the middle of three of the box's faces
    scale: f32,         // the most that a length grows on its way to world space
    levels: u32,
    target_size: vec2f, // in pixels
    first_command: u32,
    relative_center: vec3f,
}

fn level_error(candidate: Candidate, level: u32) -> f32 {
    let command = candidate.first_command + min(level, candidate.levels - 1u);
    return selection_commands[command].error * candidate.scale;
}

fn standard_choose(candidate: Candidate) -> i32 {
    return 0;
}
