// One direction of a Gaussian. It reads only its source's region, whatever lies beside that.
#import cards/vertex

@group(1) var source: texture_2d_array<f32>;

@fragment
fn fragment_main(in: Fragment) -> @location(0) vec4f {
    let texel = vec2i(local_point(in));
    let step = vec2i(in.extra.xy);
    let sigma = max(in.extra.z, 1e-3);
    let reach = i32(ceil(REACH * sigma));
    let before = dot(texel, step);
    let after = dot(vec2i(in.common_values.xy), step) - 1 - before;
    let centre = in.reads.zw + texel;

    // The ratio of neighbouring weights is itself geometric, so one exponential gives them all.
    var ratio = exp(-0.5 / (sigma * sigma));
    let decay = ratio * ratio;
    var weight = 1.0;
    var total = 1.0;
    var sum = textureLoad(source, centre, in.ids.w, 0);
    for (var offset = 1; offset <= reach; offset++) {
        weight *= ratio;
        ratio *= decay;
        total += 2.0 * weight;
        let back = textureLoad(source, centre - min(offset, before) * step, in.ids.w, 0);
        let forth = textureLoad(source, centre + min(offset, after) * step, in.ids.w, 0);
        sum += weight * (back * f32(offset <= before) + forth * f32(offset <= after));
    }
    return sum / total;
}
