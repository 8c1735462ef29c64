#import mesh/objects

@vertex
fn vertex_main(vertex: VertexIn, instance: Instance) -> @builtin(position) @invariant vec4f {
    let position = world_point(vertex, instance.index + vertex.owner, false).position;
    return view.clip_from_relative * vec4f(position, 1.0);
}
