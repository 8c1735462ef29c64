// Makes six levels above FROM_LEVEL, where level 0 is the depth itself: three in each thread, from
// 8x8 texels, and three more in each workgroup. It needs only one barrier so.
const NEAREST = 1.0;

override FROM_LEVEL: u32;
override LAST_LEVEL: u32;

@group(0) @binding(0) var depth: texture_2d<f32>;
@group(0) @binding(1) var<storage, read_write> pyramid: Pyramid;

var<workgroup> tile: array<f32, 64>;

struct Level {
    start: u32,
    sides: vec2u,
}

fn level_at(level: u32) -> Level {
    let size = textureDimensions(depth);
    return Level(level_start(size, level), level_size(size, level));
}

fn load(level: Level, texel: vec2u) -> f32 {
    let inside = min(texel, level.sides - 1u);
    if FROM_LEVEL == 0u {
        return textureLoad(depth, inside, 0).x;
    }
    return pyramid.depths[level.start + inside.y * level.sides.x + inside.x];
}

fn store(level: Level, texel: vec2u, value: f32) -> f32 {
    if all(texel < level.sides) {
        pyramid.depths[level.start + texel.y * level.sides.x + texel.x] = value;
    }
    return value;
}

fn child(texel: vec2u, corner: u32) -> vec2u {
    return 2u * texel + vec2u(corner & 1u, corner >> 1u);
}

fn reduce_in_thread(texel: vec2u) -> f32 {
    let source = level_at(FROM_LEVEL);
    let fine = level_at(FROM_LEVEL + 1u);
    let middle = level_at(FROM_LEVEL + 2u);
    var farthest = NEAREST;
    for (var quarter = 0u; quarter < 4u; quarter++) {
        var in_quarter = NEAREST;
        for (var corner = 0u; corner < 4u; corner++) {
            let at = child(child(texel, quarter), corner);
            let above = min(load(source, child(at, 0u)), load(source, child(at, 1u)));
            let below = min(load(source, child(at, 2u)), load(source, child(at, 3u)));
            in_quarter = min(in_quarter, store(fine, at, min(above, below)));
        }
        farthest = min(farthest, store(middle, child(texel, quarter), in_quarter));
    }
    return store(level_at(FROM_LEVEL + 3u), texel, farthest);
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    tile[thread] = reduce_in_thread(id.xy);
    workgroupBarrier();
    for (var step = 1u; step <= 3u; step++) {
        let side = 1u << step;
        if all(id.xy % side == vec2u(0u)) {
            var farthest = NEAREST;
            for (var other = 0u; other < side * side; other++) {
                farthest = min(farthest, tile[thread + 8u * (other >> step) + other % side]);
            }
            store(level_at(FROM_LEVEL + 3u + step), id.xy / side, farthest);
        }
    }
    if FROM_LEVEL == 0u && all(id.xy == vec2u(0u)) {
        pyramid.clip_from_relative = view.clip_from_relative;
        pyramid.size = vec4f(vec2f(textureDimensions(depth)), f32(LAST_LEVEL), 0.0);
    }
}
