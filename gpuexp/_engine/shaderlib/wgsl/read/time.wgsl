@group(0) var<uniform> clock: vec4f;

fn read_time() -> f32 {
    return clock.x;
}
