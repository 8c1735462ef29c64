#import rate/image

fn rate_source(first: vec2u, end: vec2u) -> vec2u {
    return rate_unpack(rate_settings.rate);
}
