// Makes the shading-rate image, one thread a tile.
// A source defines `rate_source(first, end)`: its rate for the pixels from `first` up to `end`.

override RATE_TILE: u32 = 8;
override RATE_OBJECTS: bool = false;

const RATE_GIVEN = 16u; // set in the rate of a pass or an object that has one

const RATE_OVERRIDE = 1u;
const RATE_MIN = 2u;
const RATE_MAX = 3u;
const RATE_MULTIPLY = 4u;

struct RateSettings {
    size: vec2f,
    pass_rate: u32,
    object_combiner: u32,
    image_combiner: u32,
}

@group(1) @binding(0) var<uniform> rate_settings: RateSettings;
@group(1) @binding(1) var rate_output: texture_storage_2d<r32uint, write>;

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
    if combiner == RATE_OVERRIDE {
        rate = b;
    } else if combiner == RATE_MIN {
        rate = min(a, b);
    } else if combiner == RATE_MAX {
        rate = max(a, b);
    } else if combiner == RATE_MULTIPLY {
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
            let object = rate_of_object(rate_pixel(x, y).uv);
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
    if all(thread.xy < textureDimensions(rate_output)) {
        let first = thread.xy * RATE_TILE;
        let end = min(first + RATE_TILE, vec2u(rate_settings.size));
        let image = rate_source(first, end);
        var rate = rate_combined(0u, image);
        if RATE_OBJECTS {
            rate = rate_with_objects(first, end, image);
        }
        textureStore(rate_output, thread.xy, vec4u(rate_pack(rate)));
    }
}
