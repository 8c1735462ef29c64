#import mesh/textured

@fragment
fn fragment_main(in: Varyings) {
    let m = material_index(in.material);
    if is_cut_out(m, base_color(m, in.uvs, in.color).a) {
        discard;
    }
}
