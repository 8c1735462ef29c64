// Rounded boxes: the share of a pixel that one covers, and its Gaussian shadow.

// Corners run clockwise from the top left, and each is a quarter of an ellipse.
struct RoundedBox {
    low: vec2f,
    high: vec2f,
    across: vec4f,
    down: vec4f,
}

fn outer_box(size: vec2f, radii: vec4f) -> RoundedBox {
    return RoundedBox(vec2f(0.0), size, radii, radii);
}

// `widths` are top, right, bottom and left. A square corner stays square when the box grows.
fn shrunk(box: RoundedBox, widths: vec4f) -> RoundedBox {
    return RoundedBox(
        box.low + widths.wx,
        box.high - widths.yz,
        select(vec4f(0.0), max(box.across - widths.wyyw, vec4f(0.0)), box.across > vec4f(0.0)),
        select(vec4f(0.0), max(box.down - widths.xxzz, vec4f(0.0)), box.down > vec4f(0.0)),
    );
}

// The length of a pixel along each local axis. `inverse` takes pixels to local units.
fn pixel_size(inverse: vec4f) -> vec2f {
    return max(sqrt(inverse.xy * inverse.xy + inverse.zw * inverse.zw), vec2f(1e-12));
}

// Exact for edges along the axes, so that hairlines keep their weight.
fn rectangle_coverage(point: vec2f, low: vec2f, high: vec2f, inverse: vec4f) -> f32 {
    let pixel = pixel_size(inverse);
    let overlap = saturate((point - low) / pixel + 0.5) + saturate((high - point) / pixel + 0.5);
    let share = saturate(overlap - 1.0);
    return share.x * share.y;
}

fn coverage(point: vec2f, box: RoundedBox, inverse: vec4f) -> f32 {
    let before = box.low - point;
    let after = point - box.high;
    // How far the point lies past the centre of each corner.
    let past_x = box.across + vec4f(before.x, after.x, after.x, before.x);
    let past_y = box.down + vec4f(before.y, before.y, after.y, after.y);
    let rounded = min(min(past_x, past_y), min(box.across, box.down) - 1e-3) > vec4f(0.0);
    let square = rectangle_coverage(point, box.low, box.high, inverse);
    if !any(rounded) {
        return square;
    }
    // Corners on one side never overlap, so one above and one below are enough.
    let is_left = rounded.xw;
    let across = max(select(box.across.yz, box.across.xw, is_left), vec2f(1e-3));
    let down = max(select(box.down.yz, box.down.xw, is_left), vec2f(1e-3));
    let u = select(past_x.yz, past_x.xw, is_left) / across;
    let v = select(past_y.yz, past_y.xw, is_left) / down;
    // The ellipse's equation over its slope on the screen is the distance in pixels.
    let radius = sqrt(u * u + v * v);
    let du = select(u, -u, is_left) / across;
    let dv = v / down * vec2f(-1.0, 1.0);
    let dx = du * inverse.x + dv * inverse.y;
    let dy = du * inverse.z + dv * inverse.w;
    let outside = (radius - 1.0) * radius * inverseSqrt(dx * dx + dy * dy + 1e-30);
    let corners = select(vec2f(1.0), saturate(0.5 - outside), is_left | rounded.yz);
    return min(min(corners.x, corners.y), square);
}

// The normal distribution's integral, from a rational fit of erf that is within 0.0005.
fn normal_integral(sigmas: vec2f) -> vec2f {
    let x = min(abs(sigmas) * 0.70710678, vec2f(8.0));
    var t = 1.0 + x * (0.278393 + x * (0.230389 + x * (0.000972 + x * 0.078108)));
    t *= t;
    return 0.5 + sign(sigmas) * (0.5 - 0.5 / (t * t));
}

// Each row of the box is blurred across in closed form, and a few bands of rows are summed.
fn blurred_coverage(point: vec2f, box: RoundedBox, sigma: vec2f) -> f32 {
    const BANDS = 6;
    let top = max(box.low.y, point.y - 3.5 * sigma.y);
    let step = max(min(box.high.y, point.y + 3.5 * sigma.y) - top, 0.0) / f32(BANDS);
    var sum = 0.0;
    for (var band = 0; band < BANDS; band++) {
        let ends = top + step * (f32(band) + vec2f(0.0, 1.0));
        let weight = normal_integral((ends - point.y) / sigma.y);
        let y = (ends.x + ends.y) / 2.0;
        let depth = vec2f(y - box.low.y, box.high.y - y).xxyy;
        let v = saturate(1.0 - depth / max(box.down, vec4f(1e-6)));
        let cut = box.across * (1.0 - sqrt(1.0 - v * v));
        let edges = vec2f(box.low.x + max(cut.x, cut.w), box.high.x - max(cut.y, cut.z));
        let share = normal_integral((edges - point.x) / sigma.x);
        sum += max(share.y - share.x, 0.0) * (weight.y - weight.x);
    }
    return sum;
}
