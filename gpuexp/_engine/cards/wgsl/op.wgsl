// A draw of one primitive. Its uniforms are consecutive rows of the frame's uniform table.
@group(0) var<storage, read> slots: array<u32>;

fn uniforms_of(instance: VertexIn) -> Uniforms {
    let row = instance.uniforms;
    return Uniforms(
        heap[slots[row]].x,
        heap[slots[row + 1u]].xy,
        heap[slots[row + 2u]].x,
        heap[slots[row + 3u]].x,
        heap[slots[row + 4u]].xy,
        slots[row + 5u],
    );
}
