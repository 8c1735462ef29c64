// Keeps the fragments on one side of the nearest transmissive surface.
#import enum/GlassSide

@group(0) var glass_depth: texture_depth_2d;

fn is_on_other_side(clip: vec4f) -> bool {
    let nearest = textureLoad(glass_depth, min(vec2u(clip.xy), textureDimensions(glass_depth) - 1u), 0);
    // A fragment's own z need not round as the stored depth did.
    let is_ahead = clip.z >= nearest * (1.0 - 1e-6);
    if GLASS_SIDE == GLASS_SIDE_NEAREST {
        return !is_ahead;
    }
    return (nearest > 0.0 && is_ahead) != (GLASS_SIDE == GLASS_SIDE_AHEAD);
}
