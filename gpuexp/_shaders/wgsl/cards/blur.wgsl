// One direction of a Gaussian. It reads only its source's region, whatever lies beside that.
#import cards/vertex

@group(1) var source: texture_2d_array<f32>;

@fragment
fn fragment_main(in: Fragment) -> @location(0) vec4f {
    let texel = vec2i(local_point(in));
    let step = vec2i(in.extra.xy);
    let sigma = max(in.extra.z, 1e-3);
    let reach = i32(ceil(REACH * sigma));
    let place = dot(texel, step);
    let length = dot(vec2i(in.common_values.xy), step);

    var total = 0.0;
    var sum = vec4f(0.0);
    for (var offset = -reach; offset <= reach; offset++) {
        let weight = exp(-0.5 * f32(offset * offset) / (sigma * sigma));
        total += weight;
        if place + offset >= 0 && place + offset < length {
            sum += weight * textureLoad(source, in.reads.zw + texel + offset * step, in.ids.w, 0);
        }
    }
    return sum / total;
}
