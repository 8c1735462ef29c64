#import struct/View

@group(0) var<uniform> view: View;

fn ndc_of(uv: vec2f) -> vec2f {
    return vec2f(uv.x * 2.0 - 1.0, 1.0 - uv.y * 2.0);
}

fn uv_of(clip: vec4f) -> vec2f {
    return clip.xy / clip.w * vec2f(0.5, -0.5) + 0.5;
}

// Going by way of view space keeps the precision that reversed depth gives.
fn view_position(uv: vec2f, depth: f32) -> vec3f {
    let position = view.view_from_clip * vec4f(ndc_of(uv), depth, 1.0);
    return position.xyz / position.w;
}

fn world_position(uv: vec2f, depth: f32) -> vec3f {
    return (view.world_from_view * vec4f(view_position(uv, depth), 1.0)).xyz;
}

fn toward_eye(position: vec3f) -> vec3f {
    let perspective = view.world_from_view[3].xyz - position;
    return normalize(select(perspective, view.world_from_view[2].xyz, view.orthographic == 1u));
}

fn ray_through(uv: vec2f) -> vec3f {
    let ray = select(view_position(uv, 1.0), vec3f(0.0, 0.0, -1.0), view.orthographic == 1u);
    return normalize((view.world_from_view * vec4f(ray, 0.0)).xyz);
}
