// Parts the fragments between two passes, at the nearest blended or transmissive mesh.

// What lies on a mesh counts as in front of it, however its depth is rounded.
const ON_THE_MESH = 1e-4;

override BEHIND: bool = false;

@group(0) var meshes_depth: texture_depth_2d;

fn is_of_other_pass(xy: vec2f, depth: f32) -> bool {
    let nearest = textureLoad(meshes_depth, min(vec2u(xy), textureDimensions(meshes_depth) - 1u), 0);
    return (depth < nearest * (1.0 - ON_THE_MESH)) != BEHIND;
}
