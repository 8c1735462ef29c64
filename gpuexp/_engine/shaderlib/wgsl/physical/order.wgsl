// Keeps the fragments at a transmissive surface, or on one side of it.
#import enum/GlassSide
#import optional/second

// A fragment's own z need not round as the stored depth did.
const SAME_DEPTH = 1e-6;

@group(0) var glass_depth: texture_depth_2d;

// Zero where there is no such surface.
fn depth_of_glass(depths: texture_depth_2d, clip: vec4f) -> f32 {
    return textureLoad(depths, min(vec2u(clip.xy), textureDimensions(depths) - 1u), 0);
}

fn is_behind(glass: f32, clip: vec4f) -> bool {
    return clip.z < glass * (1.0 - SAME_DEPTH);
}

fn is_on_other_side(clip: vec4f) -> bool {
    let glass = depth_of_glass(glass_depth, clip);
    let is_ahead = glass > 0.0 && !is_behind(glass, clip);
    switch GLASS_SIDE {
        case GLASS_SIDE_AT: { return !is_ahead || clip.z > glass * (1.0 + SAME_DEPTH); }
        case GLASS_SIDE_AHEAD: { return !is_ahead; }
        case GLASS_SIDE_BEHIND: { return !is_behind(glass, clip); }
        default: { return is_ahead || is_behind_second(clip); }
    }
}
