"""`Forward`: opaque meshes are lit as they are rasterised, with no G-buffer."""

from dataclasses import dataclass
from pathlib import Path

from ...graph import Frame, Raster

_WGSL = Path(__file__).parent / "wgsl"


@dataclass(frozen=True)
class Forward:
    """Lights opaque meshes in their fragment shader, in place of a G-buffer and a lighting pass.

    It saves the G-buffer's memory and traffic, and pays for lighting fragments that nearer ones
    then cover. The picture is the same. A technique that needs the G-buffer raises `gx.Error`.

    Example:
        gx.compare(scene, {"deferred": [], "forward": [gx.Forward()]}, metric="gpu_ms")
    """

    def apply(self, frame: Frame) -> Frame:
        if not frame.producers("opaque"):
            return frame.note("Forward does not apply: the scene has no 3D view.")
        return frame.with_baseline(_shade_forward)


def _shade_forward(frame: Frame) -> Frame:
    if not frame.producers("surface"):  # Msaa and Forward can both be in the list.
        return frame
    frame = frame.claim("where materials are evaluated")
    (lighting,) = frame.producers("lit")
    for name in ("opaque", "wireframes")[: 1 + ("wireframes" in frame.pass_names)]:
        meshes = Raster(
            name, _WGSL / "meshes.wgsl", meshes=name, targets=["color", "motion"], depth="depth"
        )
        frame = frame.replace(name, meshes).with_role("lit", name)
    # Drawn last, it is shaded only where no mesh is, and fills the samples that a mesh leaves.
    background = Raster(
        "background",
        _WGSL / "background.wgsl",
        vertices=3,
        depth="depth",
        depth_test="greater-equal",
        depth_write=False,
    )
    frame = frame.add(background, after=name).remove(lighting)
    return frame.remove("material_layers") if "material_layers" in frame.pass_names else frame
