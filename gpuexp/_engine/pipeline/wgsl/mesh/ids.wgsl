#import mesh/corners

struct Varyings {
    @builtin(position) @invariant clip: vec4f,
    @location(0) @interpolate(flat) id: vec2u,
}

@vertex
fn vertex_main(@builtin(vertex_index) index: u32, instance: Instance) -> Varyings {
    let corner = corner_at(index, instance.index);
    return Varyings(clip_of(corner), corner.id);
}

@fragment
fn fragment_main(in: Varyings, @builtin(front_facing) is_front: bool) -> @location(0) vec2u {
    return in.id | vec2u(u32(is_front), 0u);
}
