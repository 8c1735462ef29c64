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
        if not frame.producers("opaque"):
            return frame.note("DepthPrepass: the scene has no meshes")
        draws = frame.draws("opaque")
        large = draws[draws["radius"] >= self.min_radius]
        if large.empty:
            return frame.note("DepthPrepass: no opaque mesh is that large")
        meshes = "opaque" if len(large) == len(draws) else large

        # With no WGSL, a Raster writes depth alone. That lies a hair behind the meshes, so their
        # pass keeps its own test. With "equal", the last of two coplanar meshes would show.
        prepass = gx.Raster("prepass", meshes=meshes, depth="depth", depth_bias=-4)
        return frame.add(prepass, before="opaque").with_depth("opaque")


if __name__ == "__main__":
    size = (320, 180) if gx.adapter_info().software else (1920, 1080)
    arms = {
        "baseline": [gx.Batching()],
        "every mesh": [gx.Batching(), DepthPrepass()],
        "large meshes": [gx.Batching(), DepthPrepass(min_radius=15.0)],
    }
    print(gx.compare(gx.scenes.city(2000, 32), arms, size=size))
