#import mesh/lit
#import mesh/quads
#import mesh/wires
#import light/shade

@fragment
fn fragment_main(interpolated: VertexOutput, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    let in = from_output(interpolated);
    let m = material_index(in.ids.x);
    let base = base_color(m, in.uvs, in.color);
    let surface = chosen_surface(m, in, is_front, base.rgb);
    if CUTOUT || WIREFRAME > 0.0 {
        if is_off_wire(in.corner) || is_cut_out(m, base.a) {
            discard;
        }
    }
    return vec4f(blended_light(surface, in.position), 1.0) * coverage(m, base.a);
}
