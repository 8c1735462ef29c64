// What the generated entry point of a user's mesh pass needs.
#import mesh/lit
#import mesh/quads
#import mesh/wires

// The fragment's surface, through any material functions that techniques have given.
fn fragment_surface(in: Fragment) -> Surface {
    let m = material_index(in.varyings.ids.x);
    let surface = chosen_surface(m, in.varyings, in.front, material_color(in).rgb);
    return with_layers(surface, m, in.varyings, in.front);
}

fn fragment_motion(in: Fragment) -> vec2f {
    return motion_of(in.varyings);
}

fn is_missing(in: Varyings) -> bool {
    let m = material_index(in.ids.x);
    let is_off = is_off_wire(in.corner);
    if CUTOUT {
        return is_cut_out(m, base_color(m, in.uvs, in.color).a) || is_off;
    }
    return is_off;
}
