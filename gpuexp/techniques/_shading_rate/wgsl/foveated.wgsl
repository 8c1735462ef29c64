// Rings about a point. Their radii are shares of the frame's height.

struct RateRings {
    center: vec2f,
    radii: vec2f,
}

@group(0) @binding(0) var<uniform> rate_rings: RateRings;

fn rate_source(first: vec2u, end: vec2u) -> vec2u {
    let centre = rate_rings.center * rate_settings.size;
    let nearest = distance(centre, clamp(centre, vec2f(first), vec2f(end))) / rate_settings.size.y;
    let beyond = vec2u(vec2f(nearest) > rate_rings.radii);
    return vec2u(beyond.x + beyond.y);
}
