// Rings about a point. The thresholds are their radii, as shares of the frame's height.
#import rate/image

fn rate_source(first: vec2u, end: vec2u) -> vec2u {
    let centre = rate_settings.center * rate_settings.size;
    let nearest = distance(centre, clamp(centre, vec2f(first), vec2f(end))) / rate_settings.size.y;
    let beyond = vec2u(vec2f(nearest) > rate_settings.thresholds);
    return vec2u(beyond.x + beyond.y);
}
