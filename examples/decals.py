"""Deferred decals: discs of paint, projected into the G-buffer, and lit with what they lie on.

One instanced `Raster` draws a box around each disc, and changes the surfaces inside that box.
"""

from dataclasses import dataclass, field

import numpy as np

import gpuexp as gx

WGSL = """
struct Decal { @builtin(position) clip: vec4f, @location(0) @interpolate(flat) disc: vec4f,
               @location(1) @interpolate(flat) paint: vec3f }

// The 14 corners of a cube as one strip, a bit for each on each axis.
@vertex fn box(@builtin(vertex_index) index: u32, @location(0) disc: vec4f,
               @location(1) paint: vec3f) -> Decal {
    let corner = vec3f((vec3u(0x287au, 0x02afu, 0x31e3u) >> vec3u(index)) & vec3u(1u)) * 2.0 - 1.0;
    let position = to_relative(disc.xyz) + corner * disc.w;
    return Decal(view.clip_from_relative * vec4f(position, 1.0), disc, paint);
}

@fragment fn project(in: Decal) -> @location(0) vec4u {
    let uv = in.clip.xy / view.size;
    let offset = (relative_position(uv, stored_depth(uv)) - to_relative(in.disc.xyz)) / in.disc.w;
    var surface = read_surface(uv);
    // It is projected downward, so on a wall it would be stretched.
    let is_inside = length(offset.xz) < 1.0 && abs(offset.y) < 1.0 && stored_depth(uv) > 0.0;
    if !is_inside || surface.normal.y < 0.5 { discard; }
    surface.albedo = in.paint;
    if surface.model == MODEL_PBR {
        surface.gloss = 0.3;
        surface.metalness = 0.0;
    }
    return pack_surface(surface);
}"""


@dataclass(frozen=True)
class Decals:
    """`count` discs of `radius`, in a spiral that reaches `spread` from the origin, at y = 0."""

    count: int = field(default=200, metadata={"range": (1, 2000)})
    radius: float = field(default=4.0, metadata={"range": (0.1, 20.0)})
    spread: float = field(default=150.0, metadata={"range": (0.0, 500.0)})

    def apply(self, frame):
        if not frame.producers("lit"):
            return frame.note("Decals: the scene has no 3D view")
        number = np.arange(self.count)
        place = self.spread * np.sqrt(number / self.count) * np.exp(2.39996j * number)
        discs = np.zeros(self.count, [("disc", "f4", 4), ("paint", "f4", 3)])
        discs["disc"] = np.c_[place.real, 0 * number, place.imag, np.full(self.count, self.radius)]
        discs["paint"] = 0.45 + 0.4 * np.cos(number[:, None] + np.array([0, 2.1, 4.2]))
        # The boxes' far sides are drawn, where they lie behind the scene: the eye may be in one.
        state = {"cull": "front", "depth": "depth", "depth_test": "less", "depth_write": False}
        shape = {"vertices": 14, "instances": gx.Buffer("discs", discs)}
        decals = gx.Raster(
            "decals", WGSL, targets="gbuffer", topology="triangle-strip", **shape, **state
        )
        return frame.add(decals, after="surface")


if __name__ == "__main__":
    size = (320, 180) if gx.adapter_info().software else (1920, 1080)
    print(gx.compare(gx.scenes.city(400, 16), {"baseline": [], "decals": [Decals()]}, size=size))
