@group(0) @binding(0) var<uniform> rate_code: u32;

fn rate_source(first: vec2u, end: vec2u) -> vec2u {
    return rate_unpack(rate_code);
}
