@group(0) var<storage> pose: array<mat3x4f>;

fn current_pose(row: u32) -> mat3x4f {
    return pose[row];
}
