@group(0) var<storage> previous_pose: array<mat3x4f>;
@group(0) var<storage> more_previous_pose: array<mat3x4f>;

fn last_pose(row: u32) -> mat3x4f {
    if row < arrayLength(&previous_pose) {
        return previous_pose[row];
    }
    return more_previous_pose[row - arrayLength(&previous_pose)];
}
