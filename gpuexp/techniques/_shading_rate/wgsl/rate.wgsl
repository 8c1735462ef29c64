// A rate is the base-2 logarithm of a block's width and height, packed as Vulkan packs it.
// What a user's WGSL is joined with has names that start with "rate", to keep out of its way.

const RATE_COARSEST = vec2u(2u);

fn rate_pack(rate: vec2u) -> u32 {
    return (rate.x << 2u) | rate.y;
}

fn rate_unpack(code: u32) -> vec2u {
    return vec2u(code >> 2u, code) & vec2u(3u);
}
