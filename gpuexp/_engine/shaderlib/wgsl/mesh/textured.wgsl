// The vertex stage of the passes that sample maps but light nothing.
#import mesh/objects
#import mesh/material
#import mesh/wires

struct Varyings {
    @builtin(position) @invariant clip: vec4f,
    @location(0) uvs: vec4f,
    @location(1) color: vec4f,
    @location(2) @interpolate(flat) material: u32,
    @location(3) corner: vec2f,
}

@vertex
fn vertex_main(vertex: VertexIn, instance: Instance) -> Varyings {
    let object = instance.index + vertex.owner;
    let clip = view.clip_from_relative * vec4f(world_point(vertex, object, false).position, 1.0);
    let m = material_of(vertex, object);
    let uvs = uv_pair(m, MAP_KIND_BASE, MAP_KIND_EMISSIVE, vertex.uv);
    var out = Varyings(clip, uvs, vertex.color * materials[m].color, m, vec2f());
    if WIREFRAME > 0.0 {
        out.corner = wire_corner(vertex);
        out.clip = wire_clip(clip);
    }
    return out;
}
