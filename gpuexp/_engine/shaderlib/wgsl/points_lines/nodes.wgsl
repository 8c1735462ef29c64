// What points and lines share. Lengths on the screen are in the picture's pixels, with y upward.
#import color
#import view
#import pose

override FORM: u32;
override SMOOTH: bool = false;
override MAPPED: bool = false;
override MOTION: bool = false;

// With less, a shape could fall between the centres of pixels.
const LEAST_RADIUS = 0.7075;

struct Node {
    position: vec3f,
    size: f32,
    paint: vec2u,
    more: vec2u,
}

struct Targets {
    @location(0) color: vec4f,
    @location(1) motion: vec2f,
}

@group(0) var<uniform> picture: Picture;
// Not a uniform: Mesa 22's lavapipe would specialise the shader on it at every submit, and leak.
@group(0) var<storage> style: Style;
@group(0) var<storage> nodes: array<Node>;
@group(0) var color_map: texture_2d<f32>;
@group(0) var color_sampler: sampler;

fn clip_at(position: vec3f, rows: mat3x4f) -> vec4f {
    return view.clip_from_relative * vec4f(vec4f(position, 1.0) * rows, 1.0);
}

// Its x, y and w.
fn last_clip_at(position: vec3f, object: u32) -> vec3f {
    if !MOTION {
        return vec3f();
    }
    let world = vec4f(position, 1.0) * last_pose(object);
    return (view.previous_clip_from_relative * vec4f(world, 1.0)).xyw;
}

fn on_screen(clip: vec4f) -> vec2f {
    return clip.xy / clip.w * 0.5 * picture.size;
}

fn is_hidden(rows: mat3x4f) -> bool {
    return all(abs(rows[0].xyz) + abs(rows[1].xyz) + abs(rows[2].xyz) == vec3f());
}

fn corner_of(index: u32) -> vec2f {
    return vec2f(vec2u(index & 1u, (index >> 1u) & 1u)) * 2.0 - 1.0;
}

// How long a pixel's side is where w is 1, in the world or in the model.
fn pixel_length(axis: u32, rows: mat3x4f) -> f32 {
    let across = view.world_from_view * vec4f(view.view_from_clip[axis].xyz, 0.0);
    var side = across.xyz * 2.0 / picture.size[axis];
    if style.space == SPACE_MODEL {
        let x = rows[0].xyz;
        let y = rows[1].xyz;
        let z = rows[2].xyz;
        side = mat3x3f(cross(y, z), cross(z, x), cross(x, y)) * side
            / max(abs(dot(x, cross(y, z))), 1e-30);
    }
    return max(length(side), 1e-30);
}

fn pixels_a_unit(unit_pixel: f32, w: f32) -> f32 {
    return select(1.0 / (unit_pixel * w), picture.pixel_ratio, style.space == SPACE_SCREEN);
}

// How far from its middle a shape of this radius shows.
fn reach_of(radius: f32) -> f32 {
    return max(radius + select(0.0, 0.5, SMOOTH), LEAST_RADIUS);
}

// As in pygfx, a smooth shape of less than a pixel grows faint, and a root keeps its weight.
fn coverage_of(outside: f32, from_middle: f32, radius: f32) -> f32 {
    if !SMOOTH {
        return f32(outside <= 0.0);
    }
    let faint = saturate(1.0 - from_middle) * max(2.0 * radius, 0.01);
    return sqrt(select(faint, saturate(0.5 - outside), radius > 0.5));
}

fn paint_of(node: Node) -> vec4f {
    if MAPPED {
        return vec4f(bitcast<vec2f>(node.paint), 0.0, 0.0);
    }
    return vec4f(unpack2x16float(node.paint.x), unpack2x16float(node.paint.y)) * style.color;
}

// In sRGB, where pygfx mixes these colours.
fn color_of(paint: vec4f) -> vec4f {
    if MAPPED {
        let uv = (paint.xy - style.map_range.x) / (style.map_range.y - style.map_range.x);
        return textureSampleLevel(color_map, color_sampler, uv, 0.0);
    }
    return paint;
}

fn passes_alpha_test(alpha: f32) -> bool {
    return alpha >= style.alphas.x && alpha < style.alphas.y;
}

// `middle` is where the point, or the nearest part of the line, is now.
fn targets_of(color: vec3f, alpha: f32, middle: vec2f, last_clip: vec3f) -> Targets {
    let light = storable(srgb_to_linear(color) * picture.exposure);
    var out = Targets(vec4f(light, 1.0) * select(saturate(alpha), 1.0, style.is_opaque == 1u), vec2f());
    if MOTION {
        let moved = middle / picture.size - 0.5 * last_clip.xy / max(last_clip.z, 1e-6);
        out.motion = clamp(moved * view.size * vec2f(1.0, -1.0), vec2f(-4096.0), vec2f(4096.0));
    }
    return out;
}
