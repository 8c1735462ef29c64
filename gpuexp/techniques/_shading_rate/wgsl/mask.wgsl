// Looks up the colours of `mask(pixel)` in a table, whose rows are a colour and a packed rate.

struct RateColors {
    count: u32,
    rows: array<vec4f, 32>,
}

@group(1) @binding(2) var<uniform> rate_colors: RateColors;

// The table is sorted from fine to coarse, so a tie goes to the finer rate.
fn rate_of_color(color: vec3f) -> vec2u {
    var nearest = 1e9;
    var code = 0u;
    for (var row = 0u; row < rate_colors.count; row++) {
        let gap = distance(color, rate_colors.rows[row].rgb);
        if gap < nearest - 1e-4 {
            nearest = gap;
            code = u32(rate_colors.rows[row].a);
        }
    }
    return rate_unpack(code);
}

fn rate_source(first: vec2u, end: vec2u) -> vec2u {
    var rate = RATE_COARSEST;
    var last = vec3f(-1.0);
    for (var y = first.y; y < end.y; y++) {
        for (var x = first.x; x < end.x; x++) {
            let color = saturate(mask(rate_pixel(x, y)));
            if !all(color == last) {
                rate = min(rate, rate_of_color(color));
                last = color;
            }
        }
    }
    return rate;
}
