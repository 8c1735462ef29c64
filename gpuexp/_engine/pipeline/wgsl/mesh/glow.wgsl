#import color
#import mesh/textured

@fragment
fn fragment_main(in: Varyings) -> @location(0) vec4f {
    let m = material_index(in.material);
    let alpha = base_color(m, in.uvs, in.color).a;
    let light = storable(emitted(m, in.uvs) * view.exposure);
    if CUTOUT || WIREFRAME > 0.0 {
        if is_off_wire(in.corner) || is_cut_out(m, alpha) {
            discard;
        }
    }
    return vec4f(light, 1.0) * coverage(m, alpha);
}
