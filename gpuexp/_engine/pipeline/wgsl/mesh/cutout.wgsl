#import mesh/textured
#import optional/order

override GLASS_SIDE: u32 = 0;

@fragment
fn fragment_main(in: Varyings) {
    let m = material_index(in.material);
    let alpha = base_color(m, in.uvs, in.color).a;
    if is_off_wire(in.corner) || is_cut_out(m, alpha) || is_on_other_side(in.clip) {
        discard;
    }
}
