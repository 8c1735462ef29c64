#import struct/View

@group(0) var<uniform> view: View;

fn ndc_of(uv: vec2f) -> vec2f {
    return vec2f(uv.x * 2.0 - 1.0, 1.0 - uv.y * 2.0);
}

fn uv_of(clip: vec4f) -> vec2f {
    return clip.xy / clip.w * vec2f(0.5, -0.5) + 0.5;
}

// In pixels. `before` is the x, y and w that the point had in clip space.
fn motion_from(xy: vec2f, before: vec3f) -> vec2f {
    let uv = uv_of(vec4f(before.xy, 0.0, max(before.z, 1e-6)));
    return clamp(xy - uv * view.size, vec2f(-4096.0), vec2f(4096.0));
}

// Going by way of view space keeps the precision that reversed depth gives.
fn view_position(uv: vec2f, depth: f32) -> vec3f {
    let position = view.view_from_clip * vec4f(ndc_of(uv), depth, 1.0);
    return position.xyz / position.w;
}

// Far from the world's origin, 32-bit floats are too coarse to draw with. A relative position is
// measured from `view.origin`, which is near the camera.
fn relative_position(uv: vec2f, depth: f32) -> vec3f {
    return (view.world_from_view * vec4f(view_position(uv, depth), 0.0)).xyz + view.relative_eye;
}

fn world_position(uv: vec2f, depth: f32) -> vec3f {
    return relative_position(uv, depth) + view.origin;
}

// Functions that users can call or replace take world positions. So that the point being shaded
// keeps its precision through them, it is remembered in both forms.
var<private> shaded_in_world: vec3f;
var<private> shaded_relative: vec3f;
var<private> has_shaded_point: bool;

fn shaded_point(relative: vec3f) -> vec3f {
    shaded_relative = relative;
    shaded_in_world = relative + view.origin;
    has_shaded_point = true;
    return shaded_in_world;
}

fn to_relative(position: vec3f) -> vec3f {
    let is_shaded = has_shaded_point && all(position == shaded_in_world);
    return select(position - view.origin, shaded_relative, is_shaded);
}

fn toward_eye(position: vec3f) -> vec3f {
    let perspective = view.relative_eye - to_relative(position);
    return normalize(select(perspective, view.world_from_view[2].xyz, view.orthographic == 1u));
}

fn ray_through(uv: vec2f) -> vec3f {
    let ray = select(view_position(uv, 1.0), vec3f(0.0, 0.0, -1.0), view.orthographic == 1u);
    return normalize((view.world_from_view * vec4f(ray, 0.0)).xyz);
}
