// Gradients in a fragment shader, from the neighbours in its 2x2 quad. Columns are along x and y.

fn position_gradients(in: Varyings) -> mat2x3f {
    return mat2x3f(dpdx(in.position), dpdy(in.position));
}

fn normal_gradients(geometric: vec3f) -> mat2x3f {
    return mat2x3f(dpdx(geometric), dpdy(geometric));
}

fn uv_gradients(kind: u32, uv: vec2f) -> mat2x2f {
    return mat2x2f(dpdx(uv), dpdy(uv));
}
