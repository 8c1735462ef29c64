// For a pose buffer that is longer than one binding may be.
@group(0) var<storage> pose: array<mat3x4f>;
@group(0) var<storage> more_pose: array<mat3x4f>;

fn current_pose(row: u32) -> mat3x4f {
    if row < arrayLength(&pose) {
        return pose[row];
    }
    return more_pose[row - arrayLength(&pose)];
}
