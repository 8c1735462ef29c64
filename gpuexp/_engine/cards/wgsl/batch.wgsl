// A draw of many primitives. What differs between them is instance data, bound as `heap`.
@group(0) var<uniform> pixel_ratio: vec4f;
@group(0) var<uniform> resolution: vec4f;
@group(0) var<uniform> clock: vec4f;

fn uniforms_of(instance: VertexIn) -> Uniforms {
    let row = instance.uniforms;
    return Uniforms(pixel_ratio.x, resolution.xy, clock.x, heap[row].x, heap[row + 1u].xy, row + 2u);
}
