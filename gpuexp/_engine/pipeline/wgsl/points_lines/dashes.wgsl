override DASHED: bool = false;

// How far along its line each node lies, in the space of the thickness.
@group(0) var<storage> distances: array<f32>;

// How far a place along the line lies from the nearest dash.
fn to_dash(along: f32) -> f32 {
    let place = style.dash_period * fract((along / style.size + style.dash_offset) / style.dash_period);
    var least = style.dash_period - place;
    for (var number = 0u; number < style.dash_count; number++) {
        least = min(least, max(style.dashes[number].x - place, place - style.dashes[number].y));
    }
    return max(least, 0.0) * style.size;
}
