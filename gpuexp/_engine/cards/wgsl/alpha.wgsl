// All that is blended in paint order. Colours are premultiplied, and stay sRGB-encoded.
#import cards/vertex
#import cards/shapes

@group(0) var textures: texture_2d<f32>;
@group(1) var mask: texture_2d_array<f32>;
@group(1) var source: texture_2d_array<f32>;

const TURN = 6.28318531;

// Filtering is by hand: it stops at an entry's edge, and rounds alike wherever the entry lies.
struct Taps {
    low: vec2i,
    high: vec2i,
    weight: vec2f,
}

fn taps_at(point: vec2f, corner: vec2i, size: vec2f) -> Taps {
    let last = max(size - 1.0, vec2f(0.0));
    let inside = round(clamp(point - 0.5, vec2f(0.0), last) * 256.0) / 256.0;
    return Taps(corner + vec2i(floor(inside)), corner + vec2i(ceil(inside)), fract(inside));
}

fn cached(taps: Taps) -> vec4f {
    let first = textureLoad(textures, taps.low, 0);
    if all(taps.low == taps.high) {
        return first;
    }
    let above = mix(first, textureLoad(textures, vec2i(taps.high.x, taps.low.y), 0), taps.weight.x);
    let left = textureLoad(textures, vec2i(taps.low.x, taps.high.y), 0);
    return mix(above, mix(left, textureLoad(textures, taps.high, 0), taps.weight.x), taps.weight.y);
}

fn group_color(in: Fragment, point: vec2f) -> vec4f {
    let taps = taps_at(point, in.reads.zw, in.common_values.xy);
    var color = vec4f(0.0);
    // One tap, unless a wide blur was drawn small.
    for (var tap = 0; tap < select(4, 1, all(taps.low == taps.high)); tap++) {
        let far = vec2((tap & 1) != 0, tap > 1);
        let weight = select(1.0 - taps.weight, taps.weight, far);
        let texel = select(taps.low, taps.high, far);
        color += textureLoad(source, texel, in.ids.w, 0) * weight.x * weight.y;
    }
    return color;
}

fn progress(along: f32, stops: vec2f, edge: f32) -> f32 {
    return saturate((along - (stops.x + stops.y) / 2.0) / max(stops.y - stops.x, edge) + 0.5);
}

fn gradient_color(in: Fragment, point: vec2f) -> vec4f {
    let size = in.common_values.xy;
    let centre = in.paint.xy * size;
    let pixel = max(pixel_size(in.inverse).x, pixel_size(in.inverse).y);
    var along: f32;
    var span: f32; // the length over which `along` goes from 0 to 1
    if in.extra.x == 0.0 {
        let heading = vec2f(sin(in.paint.z * TURN), -cos(in.paint.z * TURN));
        span = dot(abs(heading), size);
        along = dot(point - centre, heading) / span + 0.5;
    } else if in.extra.x == 1.0 {
        span = length(max(centre, size - centre));
        along = distance(point, centre) / span;
    } else {
        let arm = point - centre + vec2f(1e-5);
        span = length(arm) * TURN;
        along = fract(atan2(arm.x, -arm.y) / TURN - in.paint.z);
    }
    let edge = pixel / span; // hard stops and the seam are anti-aliased over this much
    var seam = 0.0;
    if in.paint.w != 0.0 || in.extra.x == 2.0 {
        along = fract(along - fract(in.paint.w * in.common_values.w));
        seam = saturate(0.5 - min(along, 1.0 - along) / edge);
    }

    let first = vec4f(unpack2x16unorm(in.ramp.x), unpack2x16unorm(in.ramp.y));
    var next = vec4f(unpack2x16unorm(in.ramp.z), unpack2x16unorm(in.ramp.w));
    var stops = in.extra.zw;
    var color = mix(first, next, progress(along, stops, edge));
    for (var stop = 2; stop < i32(in.extra.y); stop++) {
        next = heap[in.ids.y + 2 * stop];
        stops = vec2f(stops.y, heap[in.ids.y + 2 * stop + 1].x);
        color = mix(color, next, progress(along, stops, edge));
    }
    return mix(color, select(first, next, along < 0.5), seam);
}

// Sides meet on the line from a corner of the card to that corner of its inside.
fn border_color(in: Fragment, point: vec2f) -> vec4f {
    let near = max(point, vec2f(1e-4));
    let far = max(in.common_values.xy - point, vec2f(1e-4));
    let is_near = near * in.widths.yz < far * in.widths.wx;
    let depth = select(far, near, is_near);
    let width = select(in.widths.yz, in.widths.wx, is_near);
    let colors = select(in.border.yz, in.border.wx, is_near);
    let slope = max(length(width.yx * pixel_size(in.inverse)), 1e-12);
    let share = saturate((depth.x * width.y - depth.y * width.x) / slope + 0.5);
    return mix(unpack4x8unorm(colors.x), unpack4x8unorm(colors.y), share);
}

fn box_color(in: Fragment, point: vec2f, fill: vec4f) -> vec4f {
    let box = outer_box(in.common_values.xy, in.radii);
    let outer = coverage(point, box, in.inverse);
    if all(in.widths == vec4f(0.0)) {
        return fill * outer;
    }
    let inner = min(coverage(point, shrunk(box, in.widths), in.inverse), outer);
    if inner == outer {
        return fill * outer;
    }
    let border = border_color(in, point);
    return fill * outer + (border - fill * border.a) * (outer - inner);
}

fn shadow_color(in: Fragment, point: vec2f) -> vec4f {
    let inset = in.border.x != 0u;
    let box = shrunk(outer_box(in.common_values.xy, in.radii), in.widths);
    let inside = coverage(point, box, in.inverse);
    let shown = select(1.0 - inside, inside, inset);
    if shown == 0.0 {
        return vec4f(0.0);
    }
    let caster = shrunk(box, vec4f(select(-in.extra.w, in.extra.w, inset)));
    let sigma = max(vec2f(in.extra.z), 0.2 * pixel_size(in.inverse));
    let shade = blurred_coverage(point - in.extra.xy, caster, sigma);
    return in.paint * shown * select(shade, 1.0 - shade, inset);
}

@fragment
fn fragment_main(in: Fragment) -> @location(0) vec4f {
    let kind = u32(in.ids.x);
    let point = local_point(in);
    let size = in.common_values.xy;
    var color = in.paint;
    if is_among(kind, (1u << CARD_KIND_TEXT) | (1u << CARD_KIND_IMAGE)) {
        let is_text = is_kind(kind, CARD_KIND_TEXT);
        let entry = select(in.paint, vec4f(in.extra.xy, in.radii.zw), is_text);
        let texel = select(point / size * entry.zw, point - in.radii.xy, is_text);
        color = select(vec4f(1.0), color, is_text) * cached(taps_at(texel, vec2i(entry.xy), entry.zw));
    }
    if is_kind(kind, CARD_KIND_GRADIENT) {
        color = gradient_color(in, point);
    }
    if is_among(kind, BOXES) {
        color = box_color(in, point, color);
    }
    if is_kind(kind, CARD_KIND_QUAD) {
        color *= rectangle_coverage(point, vec2f(0.0), size, in.inverse);
    }
    if is_kind(kind, CARD_KIND_SHADOW) {
        color = shadow_color(in, point);
    }
    if is_kind(kind, CARD_KIND_GROUP) {
        color = group_color(in, point);
    }
    if in.ids.z >= 0 {
        color *= 1.0 - textureLoad(mask, vec2i(in.position.xy) + in.reads.xy, in.ids.z, 0).r;
    }
    return color * in.common_values.z;
}
