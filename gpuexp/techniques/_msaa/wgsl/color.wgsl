@group(0) @binding(0) var samples: texture_multisampled_2d<f32>;
@group(0) @binding(1) var color: texture_storage_2d<rgba16float, write>;

override SAMPLES: u32;

// In a plain mean, one sample far beyond white would fill its whole pixel, and the edge would
// stay jagged. So no sample counts for more than white, or than the dimmest one if that is
// brighter. A pixel inside a bright surface keeps its value.
@compute @workgroup_size(8, 8)
fn resolve(@builtin(global_invocation_id) thread: vec3u) {
    if any(thread.xy >= textureDimensions(color)) {
        return;
    }
    var dimmest = vec4f(65504.0);
    var clipped = vec4f();
    for (var index = 0u; index < SAMPLES; index++) {
        let value = textureLoad(samples, thread.xy, i32(index));
        dimmest = min(dimmest, value);
        clipped += min(value, vec4f(1.0));
    }
    textureStore(color, thread.xy, max(clipped / f32(SAMPLES), dimmest));
}
