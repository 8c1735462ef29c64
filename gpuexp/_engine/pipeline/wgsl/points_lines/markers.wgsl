// How far a place lies outside a marker. Corners stay sharp as the distance grows.

fn turned(at: vec2f, angle: f32) -> vec2f {
    return cos(angle) * at + sin(angle) * vec2f(-at.y, at.x);
}

fn outside_box(at: vec2f, half_size: vec2f) -> f32 {
    let beyond = abs(at) - half_size;
    return max(beyond.x, beyond.y);
}

// Bars that cross at even angles.
fn outside_bars(at: vec2f, count: u32, half_size: vec2f) -> f32 {
    var least = 1e30;
    for (var bar = 0u; bar < count; bar++) {
        least = min(least, outside_box(turned(at, PI * f32(bar) / f32(count)), half_size));
    }
    return least;
}

fn outside_marker(marker: u32, at: vec2f, radius: f32) -> f32 {
    let slanted = turned(at, PI / 4.0);
    if marker >= MARKER_TRIANGLE_UP {
        let upright = turned(at, -PI / 2.0 * f32(marker - MARKER_TRIANGLE_UP));
        let height = upright.y + 0.5 * radius;
        return max(sqrt(0.5) * (abs(upright.x) + abs(height) - radius), -height);
    }
    switch marker {
        case MARKER_RING: { return abs(length(at) - 0.75 * radius) - 0.25 * radius; }
        case MARKER_SQUARE: { return outside_box(at, vec2f(radius)); }
        case MARKER_DIAMOND: { return outside_box(slanted, vec2f(radius * sqrt(0.5))); }
        case MARKER_PLUS: { return outside_bars(at, 2u, vec2f(radius, radius / 3.0)); }
        case MARKER_CROSS: { return outside_bars(slanted, 2u, vec2f(radius, radius / 3.0)); }
        case MARKER_ASTERISK6: { return outside_bars(at, 3u, vec2f(radius, radius / 5.0)); }
        case MARKER_ASTERISK8: { return outside_bars(at, 4u, vec2f(radius, radius / 5.0)); }
        // A tick has no inside, so only its edge shows.
        case MARKER_TICK: { return outside_box(at, vec2f(0.0, radius)); }
        case MARKER_TICK_LEFT: { return max(abs(at.x), -at.y); }
        case MARKER_TICK_RIGHT: { return max(abs(at.x), at.y); }
        default: { return length(at) - radius; }
    }
}
