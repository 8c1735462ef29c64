#import mesh/lit
#import mesh/quads
#import mesh/wires

struct GBuffer {
    @location(0) packed: vec4u,
    @location(1) emissive: vec4f,
    @location(2) motion: vec2f,
}

@fragment
fn fragment_main(interpolated: VertexOutput, @builtin(front_facing) is_front: bool) -> GBuffer {
    let in = from_output(interpolated);
    let m = material_index(in.ids.x);
    let base = base_color(m, in.uvs, in.color);
    let surface = chosen_surface(m, in, is_front, base.rgb);
    if CUTOUT || WIREFRAME > 0.0 {
        if is_off_wire(in.corner) || is_cut_out(m, base.a) {
            discard;
        }
    }
    return GBuffer(pack_surface(surface), pack_emission(surface, view.exposure), motion_of(in));
}
