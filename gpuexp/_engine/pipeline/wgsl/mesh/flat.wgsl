#import mesh/objects

@group(0) var<storage> object_colors: array<vec4f>;

struct Varyings {
    @builtin(position) clip: vec4f,
    @location(0) @interpolate(flat) color: vec4f,
}

@vertex
fn vertex_main(vertex: VertexIn, instance: Instance) -> Varyings {
    let object = instance.index + vertex.owner;
    let clip = view.clip_from_relative * vec4f(world_point(vertex, object, false).position, 1.0);
    return Varyings(clip, object_colors[object]);
}

@fragment
fn fragment_main(in: Varyings) -> @location(0) vec4f {
    return in.color;
}
