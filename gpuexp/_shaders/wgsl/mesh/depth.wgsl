#import mesh/objects

@vertex
fn vertex_main(
    vertex: VertexIn, @builtin(instance_index) instance: u32,
) -> @builtin(position) @invariant vec4f {
    let position = world_point(vertex, instance + vertex.owner, false).position;
    return view.clip_from_world * vec4f(position, 1.0);
}
