"""Anti-aliasing after the fact, in the manner of FXAA: find edges in the picture, and blur across.

It needs only the colours, so it smooths any edge for a fixed cost. It cannot know what fell between
the pixels, so thin things still flicker, and it softens textures.
"""

from dataclasses import dataclass, field

import gpuexp as gx

WGSL = """
fn shown(at: vec2f) -> vec4f { return saturate(read_color(at / view.size)); }
fn luma(at: vec2f) -> f32 { return sqrt(luminance_of(shown(at).rgb)); }

// How far the edge runs from `start`, and by how much the brightness differs where it ends.
fn follow(start: vec2f, along: vec2f, on_edge: f32, change: f32) -> vec2f {
    var found = vec2f();
    while found.x < params.reach && abs(found.y) < 0.25 * change {
        found.x += 1.0;
        found.y = luma(start + along * found.x) - on_edge;
    }
    return found;
}

fn shade(pixel: Pixel) -> vec4f {
    let at = vec2f(pixel.xy) + 0.5;
    let here = luma(at);
    let before = vec2f(luma(at - vec2f(1.0, 0.0)), luma(at - vec2f(0.0, 1.0))) - here;
    let after = vec2f(luma(at + vec2f(1.0, 0.0)), luma(at + vec2f(0.0, 1.0))) - here;
    let contrast = max(abs(before), abs(after));
    if max(contrast.x, contrast.y) < params.threshold { return shown(at); }

    // At the corner of a step both axes have contrast. The edge is the side that runs on.
    var best = vec2f();  // the length of the run, and the share of the neighbour's colour
    var toward = vec2f();
    for (var axis = 0u; axis < 2u; axis++) {
        let is_after = abs(after[axis]) > abs(before[axis]);
        let step = select(before[axis], after[axis], is_after);
        let across = vec2f(f32(1u - axis), f32(axis)) * select(-1.0, 1.0, is_after);
        if abs(step) < 0.5 * max(contrast.x, contrast.y) { continue; }
        let one = follow(at + 0.5 * across, across.yx, luma(at + 0.5 * across), abs(step));
        let other = follow(at + 0.5 * across, -across.yx, luma(at + 0.5 * across), abs(step));
        let end = select(other, one, one.x < other.x);
        let run = one.x + other.x - 1.0;
        // Toward an end at which the neighbour's colour takes over, it covers up to half a pixel.
        let share = max(0.5 - (end.x - 0.5) / run, 0.125 / run) * f32(end.y * step > 0.0);
        if run > best.x { best = vec2f(run, share); toward = across; }
    }
    return mix(shown(at), shown(at + toward), best.y);
}"""


@dataclass(frozen=True)
class Fxaa:
    """An edge is a step in brightness above `threshold`. It is followed for `reach` pixels."""

    threshold: float = field(default=0.08, metadata={"range": (0.02, 0.3)})
    reach: int = field(default=12, metadata={"range": (1, 32)})

    def apply(self, frame):
        if not frame.producers("lit"):
            return frame.note("Fxaa: the scene has no 3D view")
        params = {"threshold": self.threshold, "reach": self.reach}
        return frame.add(gx.Pass("fxaa", WGSL, params=params))


if __name__ == "__main__":
    size = (320, 180) if gx.adapter_info().software else (1920, 1080)
    arms = {"baseline": [], "fxaa": [Fxaa()], "msaa": [gx.Msaa()]}
    print(gx.compare(gx.scenes.city(400, 16), arms, size=size, reference=[gx.Supersample(4)]))
