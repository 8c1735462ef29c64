#import mesh/lit
#import mesh/quads
#import mesh/wires
#import light/shade
#import depth_test
#import optional/order
#import optional/transmission

override GLASS_SIDE: u32 = 0;
override TESTS_DEPTH: bool = false;

@fragment
fn fragment_main(interpolated: VertexOutput, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    let in = from_output(interpolated);
    let m = material_index(in.ids.x);
    let base = base_color(m, in.uvs, in.color);
    let surface = with_layers(chosen_surface(m, in, is_front, base.rgb), m, in, is_front);
    if TESTS_DEPTH {
        if fails_depth_test(in.clip) {
            discard;
        }
    }
    if CUTOUT || WIREFRAME > 0.0 {
        if is_off_wire(in.corner) || is_cut_out(m, base.a) {
            discard;
        }
    }
    if GLASS_SIDE != 0u {
        if is_on_other_side(in.clip) {
            discard;
        }
    }
    return forward_color(surface, m, in) * coverage(m, base.a);
}
