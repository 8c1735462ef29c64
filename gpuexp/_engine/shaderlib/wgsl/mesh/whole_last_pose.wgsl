@group(0) var<storage> previous_pose: array<mat3x4f>;

fn last_pose(row: u32) -> mat3x4f {
    return previous_pose[row];
}
