// For a shader that has no storage buffer to spare, and makes no motion vectors.
fn last_pose(row: u32) -> mat3x4f {
    return current_pose(row);
}
