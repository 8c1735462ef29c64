// Clearcoat and sheen, for the pixels that the G-buffer shows of a mesh.
#import mesh/lit
#import mesh/pbr
#import mesh/quads

@fragment
fn fragment_main(interpolated: VertexOutput, @builtin(front_facing) is_front: bool) -> @location(0) vec4u {
    let in = from_output(interpolated);
    return pack_layers(with_layers(Surface(), material_index(in.ids.x), in, is_front).layers);
}
