// Adds to the counter `triangles`, whose low and high words `counts` starts with.
fn count_triangles(drawn: u32) {
    if atomicAdd(&counts[0], drawn) > ~drawn {
        atomicAdd(&counts[1], 1u);
    }
}
