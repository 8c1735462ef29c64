// Makes the shading-rate image, one thread a tile.
// A source defines `rate_source(first, end)`: its rate for the pixels from `first` up to `end`.
#import struct/RateSource
#import enum/Combiner
#import pixel/pixel
#import rate/rate
#import read/gbuffer

override RATE_TILE: u32 = 8;
override RATE_OBJECTS: bool = false;

const RATE_GIVEN = 16u; // set in the rate of a pass or an object that has one

@group(1) var<uniform> rate_settings: RateSource;
@group(1) var output: texture_storage_2d<r32uint, write>;

fn rate_pixel(x: u32, y: u32) -> Pixel {
    return pixel_at(vec2u(x, y), vec2u(rate_settings.size));
}

// Where a rate is not given, the other passes through, whatever the combiner.
fn rate_combine(combiner: u32, first: u32, second: u32) -> u32 {
    if first < RATE_GIVEN || second < RATE_GIVEN {
        return max(first, second);
    }
    let a = rate_unpack(first);
    let b = rate_unpack(second);
    var rate = a;
    if combiner == COMBINER_OVERRIDE {
        rate = b;
    } else if combiner == COMBINER_MIN {
        rate = min(a, b);
    } else if combiner == COMBINER_MAX {
        rate = max(a, b);
    } else if combiner == COMBINER_MULTIPLY {
        rate = min(a + b, RATE_COARSEST);
    }
    return RATE_GIVEN | rate_pack(rate);
}

fn rate_combined(object: u32, image: vec2u) -> vec2u {
    let drawn = rate_combine(rate_settings.object_combiner, rate_settings.pass_rate, object);
    let code = RATE_GIVEN | rate_pack(image);
    return rate_unpack(rate_combine(rate_settings.image_combiner, drawn, code));
}

// A tile has one rate, so it takes the finest that any of its pixels asks for.
fn rate_with_objects(first: vec2u, end: vec2u, image: vec2u) -> vec2u {
    var rate = RATE_COARSEST;
    var last = 0xffffffffu;
    for (var y = first.y; y < end.y; y++) {
        for (var x = first.x; x < end.x; x++) {
            let object = unpack_surface(textureLoad(gbuffer_texture, vec2u(x, y), 0), vec4f()).rate;
            if object != last {
                rate = min(rate, rate_combined(object, image));
                last = object;
            }
        }
    }
    return rate;
}

@compute @workgroup_size(8, 8)
fn compute_main(@builtin(global_invocation_id) thread: vec3u) {
    if all(thread.xy < textureDimensions(output)) {
        let first = thread.xy * RATE_TILE;
        let end = min(first + RATE_TILE, vec2u(rate_settings.size));
        let image = rate_source(first, end);
        var rate = rate_combined(0u, image);
        if RATE_OBJECTS {
            rate = rate_with_objects(first, end, image);
        }
        textureStore(output, thread.xy, vec4u(rate_pack(rate)));
    }
}
