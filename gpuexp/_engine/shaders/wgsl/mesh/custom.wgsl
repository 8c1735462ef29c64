// What the generated entry point of a user's mesh pass needs.
#import mesh/lit
#import mesh/quads
#import mesh/wires

fn is_missing(in: Varyings) -> bool {
    let m = material_index(in.ids.x);
    let is_off = is_off_wire(in.corner);
    if CUTOUT {
        return is_cut_out(m, base_color(m, in.uvs, in.color).a) || is_off;
    }
    return is_off;
}
