#import mesh/objects

fn local_point(vertex: VertexIn, object: u32, previous: bool) -> Point {
    return Point(vertex.position, vertex.normal.xyz, vertex.tangent);
}
