@group(0) @binding(0) var samples: texture_multisampled_2d<f32>;
@group(0) @binding(1) var color: texture_storage_2d<rgba16float, write>;

override SAMPLES: i32;

// In a plain mean, one sample far beyond white would fill its whole pixel, and the edge would
// stay jagged. So no sample counts for more than white, and the result is at least the dimmest
// sample. A pixel inside a bright surface keeps its value.
fn mean_color(xy: vec2u, given: array<f32, SAMPLES>) -> vec4f {
    var weights = given;
    var dimmest = vec4f(65504.0);
    var sum = vec4f();
    var total = 0.0;
    for (var index = 0; index < SAMPLES; index++) {
        let value = textureLoad(samples, xy, index);
        dimmest = min(dimmest, value);
        sum += min(value, vec4f(1.0)) * weights[index];
        total += weights[index];
    }
    return max(sum / total, dimmest);
}

@compute @workgroup_size(8, 8)
fn resolve(@builtin(global_invocation_id) thread: vec3u) {
    if all(thread.xy < textureDimensions(color)) {
        var weights: array<f32, SAMPLES>;
        for (var index = 0; index < SAMPLES; index++) {
            weights[index] = 1.0;
        }
        textureStore(color, thread.xy, mean_color(thread.xy, weights));
    }
}

// The glow is blurred afterwards, so all of its light counts.
@compute @workgroup_size(8, 8)
fn resolve_glow(@builtin(global_invocation_id) thread: vec3u) {
    if all(thread.xy < textureDimensions(color)) {
        var sum = vec4f();
        for (var index = 0; index < SAMPLES; index++) {
            sum += textureLoad(samples, thread.xy, index);
        }
        textureStore(color, thread.xy, sum / f32(SAMPLES));
    }
}
