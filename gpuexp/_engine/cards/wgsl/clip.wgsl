// A mask holds the share that is hidden, so that ordinary blending intersects nested clips.
#import cards/vertex
#import cards/shapes

@fragment
fn fragment_main(in: Fragment) -> @location(0) vec4f {
    let inside = shrunk(outer_box(in.common_values.xy, in.radii), in.widths);
    let collapsed = all(in.inverse == vec4f(0.0));
    return vec4f(select(1.0 - coverage(local_point(in), inside, in.inverse), 1.0, collapsed));
}
