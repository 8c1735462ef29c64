// The pose buffers hold object transforms, then bone matrices, then morph weights, twelve a row.
// Each matrix is stored as its three rows, so points multiply from the left. They lead to the world
// less `view.origin`.
#import view
#import struct/Object
#import instance
#import pose

@group(0) var<storage> objects: array<Object>;

struct Point {
    position: vec3f,
    normal: vec3f,
    tangent: vec4f,
}

fn pose_at(row: u32, previous: bool) -> mat3x4f {
    if previous {
        return last_pose(row);
    }
    return current_pose(row);
}

// Cofactors turn a normal as the inverse transpose does, with no division by a scale of 0.
fn transformed(point: Point, rows: mat3x4f) -> Point {
    let cofactors = mat3x3f(
        cross(rows[1].xyz, rows[2].xyz),
        cross(rows[2].xyz, rows[0].xyz),
        cross(rows[0].xyz, rows[1].xyz),
    );
    let handedness = select(1.0, -1.0, dot(cofactors[0], rows[0].xyz) < 0.0);
    return Point(
        vec4f(point.position, 1.0) * rows,
        point.normal * cofactors * handedness,
        vec4f(vec4f(point.tangent.xyz, 0.0) * rows, point.tangent.w * handedness),
    );
}

fn world_point(vertex: VertexIn, object: u32, previous: bool) -> Point {
    return transformed(local_point(vertex, object, previous), pose_at(object, previous));
}

fn unit(vector: vec3f) -> vec3f {
    return vector * inverseSqrt(max(dot(vector, vector), 1e-36));
}
