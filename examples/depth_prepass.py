"""A depth pre-pass: draw depth alone first, so that no hidden fragment runs its material.

It pays where materials are expensive and meshes overlap. It costs a second pass over the geometry.
"""

from dataclasses import dataclass, field

import gpuexp as gx


@dataclass(frozen=True)
class DepthPrepass:
    """With a `min_radius`, only the larger meshes, which hide the most, are drawn twice."""

    min_radius: float = field(default=0.0, metadata={"range": (0.0, 50.0)})

    def apply(self, frame):
        if "gbuffer" not in frame.pass_names:
            return frame.note("DepthPrepass: the scene has no meshes")
        draws = frame.draws("gbuffer")
        large = draws[draws["radius"] >= self.min_radius]
        if large.empty:
            return frame.note("DepthPrepass: no opaque mesh is that large")
        is_whole = len(large) == len(draws)

        # With no WGSL, a Raster writes depth alone.
        prepass = gx.Raster("prepass", meshes="gbuffer" if is_whole else large, depth="depth")
        frame = frame.add(prepass, before="gbuffer")
        if is_whole:
            return frame.with_depth("gbuffer", test="equal", write=False)
        return frame.with_depth("gbuffer", test="greater-equal")  # depth is reversed


if __name__ == "__main__":
    size = (320, 180) if gx.adapter_info().software else (1920, 1080)
    arms = {
        "baseline": [gx.Batching()],
        "every mesh": [gx.Batching(), DepthPrepass()],
        "large meshes": [gx.Batching(), DepthPrepass(min_radius=15.0)],
    }
    print(gx.compare(gx.scenes.city(2000, 32), arms, size=size))
