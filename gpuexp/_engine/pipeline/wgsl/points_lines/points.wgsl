// A point is a square that faces the camera, all at one depth.

@group(0) var sprite: texture_2d<f32>;
@group(0) var sprite_sampler: sampler;

struct Square {
    @builtin(position) clip: vec4f,
    @location(0) at: vec2f,
    @location(1) @interpolate(flat) paint: vec4f,
    @location(2) @interpolate(flat) sizes: vec4f, // its radius, its edge's width, and its middle
    @location(3) @interpolate(flat) last_clip: vec3f,
    @location(4) @interpolate(flat) more: vec2u,
}

fn rotation_of(number: u32, rows: mat3x4f) -> f32 {
    let packed = nodes[number].more.y;
    if style.follows_curve == 0u {
        return style.rotation + unpack2x16float(packed & 0xffffu).x;
    }
    let before = nodes[number - ((packed >> 24u) & 1u)].position;
    let after = nodes[number + (packed >> 25u)].position;
    let way = on_screen(clip_at(after, rows)) - on_screen(clip_at(before, rows));
    return select(atan2(way.y, way.x), 0.0, all(way == vec2f()));
}

@vertex
fn quad_corner(@builtin(vertex_index) index: u32, @builtin(instance_index) object: u32) -> Square {
    let node = nodes[index / 4u];
    let rows = current_pose(object);
    let clip = clip_at(node.position, rows);
    var out: Square;
    if clip.w <= 0.0 || is_hidden(rows) {
        return out;
    }
    let scale = pixels_a_unit(0.5 * (pixel_length(0u, rows) + pixel_length(1u, rows)), clip.w);
    var radius = 0.5 * node.size * style.size * scale;
    if !SMOOTH {
        radius = max(radius, LEAST_RADIUS);
    }
    let edge_width = style.edge_width * scale;
    out.at = corner_of(index) * (reach_of(radius) + edge_width * style.edge_outside);
    let offset = turned(out.at, rotation_of(index / 4u, rows)) * 2.0 / picture.size;
    out.clip = vec4f(clip.xy + offset * clip.w, clip.zw);
    out.paint = paint_of(node);
    out.sizes = vec4f(radius, edge_width, on_screen(clip));
    out.last_clip = last_clip_at(node.position, object);
    out.more = node.more;
    return out;
}

fn with_edge(face: vec4f, outside: f32, in: Square) -> vec4f {
    let half_width = 0.5 * in.sizes.y;
    let from_middle = abs(outside - half_width * (2.0 * style.edge_outside - 1.0));
    let edge = unpack4x8unorm(in.more.x) * style.edge_color;
    let alpha = edge.a * coverage_of(from_middle - half_width, from_middle, half_width);
    let share = select(1.0, alpha, face.a > 0.0);
    return vec4f(mix(face.rgb, edge.rgb, share), mix(face.a, 1.0, alpha));
}

@fragment
fn quad_fragment(in: Square) -> Targets {
    let radius = in.sizes.x;
    let from_middle = length(in.at);
    var color = color_of(in.paint);
    color.a = saturate(color.a);
    if FORM == FORM_SPRITE {
        color *= textureSample(sprite, sprite_sampler, 0.5 + 0.5 * in.at / max(radius, 1e-6));
        color.a *= f32(outside_box(in.at, vec2f(radius)) <= 0.0);
    } else if FORM == FORM_BLOB {
        let sigmas = 3.0 * from_middle / max(radius, 1e-6);
        color.a *= select(0.0, exp(-0.5 * sigmas * sigmas), sigmas <= 3.0);
    } else if FORM == FORM_MARKER {
        let outside = outside_marker(style.marker + ((in.more.y >> 16u) & 0xffu), in.at, radius);
        color.a *= coverage_of(outside, from_middle, radius);
        color = with_edge(color, outside, in);
    } else {
        color.a *= coverage_of(from_middle - radius, from_middle, radius);
    }
    let alpha = color.a * style.opacity;
    if alpha <= 0.0 || !passes_alpha_test(alpha) || is_of_other_pass(in.clip.xy, in.clip.z) {
        discard;
    }
    return targets_of(color.rgb, alpha, in.sizes.zw, in.last_clip);
}
