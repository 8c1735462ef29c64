// What the generated entry point of a user's mesh pass needs.
#import mesh/lit
#import mesh/quads

fn is_missing(in: Varyings) -> bool {
    let m = material_index(in.ids.x);
    if CUTOUT {
        return is_cut_out(m, base_color(m, in.uvs, in.color).a);
    }
    return false;
}
