// What a wireframe asks of the vertex stage. _scene/wireframes.py prepares its vertices.
#import view

override WIREFRAME: f32 = 0.0; // the thickness of its wires, in logical pixels

// Where in its face a vertex lies.
fn wire_corner(vertex: VertexIn) -> vec2f {
    let code = u32(round(vertex.normal.w * 32767.0));
    return vec2f(vec2u(code & 3u, code >> 2u));
}

// In front of the same mesh, drawn solid.
fn wire_clip(clip: vec4f) -> vec4f {
    return vec4f(clip.xy, clip.z * 1.00001, clip.w);
}
