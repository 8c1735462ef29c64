"""`ComputeRaster`: chooses what kernels draw in the hardware's place, and says what they do not."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np

from ..._errors import UnfitError, check_choice
from ...graph import Buffer, Compute, Frame, SceneTables, Texture, View
from .debug import with_clusters_shown, with_sizes_shown
from .kernels import sources
from .meshes import pixels_of, rasterised
from .points import with_points
from .work import Work

# Maps that a kernel stored take twice as long to filter, which from here outweighs drawing them.
_MANY_STEPS = 256
_FEATURES = {"shader-int64", "shader-int64-atomic-all-ops"}
_MIN_CLEARED_PIXELS = 1_500_000  # The hardware clears fewer in less time than a dispatch takes.


@dataclass(frozen=True)
class ComputeRaster:
    """Rasterises in compute, which is faster than the hardware for small triangles and points.

    It draws opaque and cut-out meshes into a visibility buffer, and also opaque points and shadow
    maps. With `Culling`, it skips the parts of a mesh that cannot be seen. The hardware draws the
    rest, and everything on an adapter without 64-bit atomics; a note then says so.

    Args:
        shadows: Whether it draws the shadow maps. They are then slower to read, so with fog of
            256 steps or more it leaves them to the hardware.
        debug: "clusters" gives each cluster of a mesh a colour. "sizes" colours triangles by their
            area, from red for a quarter of a pixel to purple for 4,096 or more.

    Example:
        arms = {"hardware": [gx.VisibilityBuffer()], "compute": [gx.ComputeRaster()]}
        gx.compare(gx.load("scan.ply"), arms, metric="gpu_ms")
    """

    _: KW_ONLY
    shadows: bool = True
    debug: Literal[False, "clusters", "sizes"] = False

    def __post_init__(self) -> None:
        check_choice("shadows", self.shadows, (False, True))
        check_choice("debug", self.debug, (False, "clusters", "sizes"))

    def apply(self, frame: Frame) -> Frame:
        if not frame.views():
            return frame.note("ComputeRaster does not apply: the frame has no 3D view")
        frame = frame.claim("how triangles are rasterised")
        if not (can_compute := frame.limits.features >= _FEATURES):
            frame = frame.note(
                "ComputeRaster uses the hardware: this adapter has no 64-bit atomics"
            )
        if not frame.producers("surface"):
            frame = frame.note(
                "ComputeRaster leaves the camera's view to the hardware: forward shading has no "
                "visibility buffer"
            )
        else:
            if any(each.meshes for each in frame.views("opaque")):
                frame = frame.with_visibility(self._with_meshes)
            if can_compute:
                frame = frame.defer("visibility", _with_points)
        if self.shadows and can_compute:
            frame = frame.defer("visibility", _with_shadows)
        is_worthwhile = can_compute and not frame.limits.software
        return frame.defer("visibility", _with_clears) if is_worthwhile else frame

    def _with_meshes(self, frame: Frame, tables: SceneTables) -> Frame:
        view, work = frame.views("opaque")[0], None
        try:
            if frame.limits.features >= _FEATURES:
                _check_redraws(frame, tables)
                frame, work = rasterised(frame, view, tables.visibility)
                frame = _with_glow(frame, view, tables, work)
        except UnfitError as reason:
            frame = _left(frame, view.pass_name, reason)
        if self.debug == "clusters" and work:
            return with_clusters_shown(frame, tables, work)
        return with_sizes_shown(frame, tables) if self.debug == "sizes" else frame


def _with_clears(frame: Frame) -> Frame:
    return frame.with_kernel_clears(_MIN_CLEARED_PIXELS)


def _left(frame: Frame, name: str, reason: object) -> Frame:
    return frame.note(f"ComputeRaster leaves {name!r} to the hardware: {reason}")


def _check_redraws(frame: Frame, tables: SceneTables) -> None:
    """A test for an equal depth becomes one with some slack, which only solid surfaces allow."""
    solid = tables.meshes["mesh"][~tables.meshes["cutout"]]
    for view in frame.views():
        if view.depth_target and view.depth_target.texture.name == "depth":
            states = view.states
            tested = states["mesh"][states["depth_test"] == "equal"]
            if not tested.isin(tables.meshes["mesh"] if view.has_wgsl else solid).all():
                raise UnfitError(
                    f"{view.pass_name!r} needs the very depths that the hardware draws"
                )


def _with_points(frame: Frame) -> Frame:
    if "points_lines" not in frame.pass_names:
        return frame
    view = frame.views("opaque")[0]
    bins = frame.scene_tables(view.states[:0], materials=False).points
    if not (discs := [each for each in bins if each.discs and each.pieces["instances"].any()]):
        return frame
    try:
        frame = with_points(frame, discs)
    except UnfitError as reason:
        return _left(frame, "points_lines", reason)
    if view.meshes or view.conditional or not (view.clears and view.depth_target):
        return frame
    name, bind = f"{view.pass_name}/raster", {"depths": view.depth_target}
    clear = Compute(name, sources("background"), bind=bind, threads=view.size)
    return frame.with_rounds(view, [[clear]])


def _with_shadows(frame: Frame) -> Frame:
    """The layers of a texture are all drawn one way."""
    passes = frame.producers("shadow_maps")
    views = [x for x in frame.views() if x.pass_name in passes and x.runs and x.meshes]
    if not views:
        return frame
    drawn = frame
    try:
        if (fog := frame.options["fog"]) and fog.steps >= _MANY_STEPS:
            raise UnfitError(f"fog of {fog.steps} steps reads the hardware's maps faster")
        if len(frame.writers("shadow_maps")) > 1:
            raise UnfitError("it is cached, or another pass draws shadows too")
        for view in views:
            drawn, _ = rasterised(drawn, view)
    except UnfitError as reason:
        return _left(frame, views[0].pass_name, reason)
    return drawn


def _with_glow(frame: Frame, camera: View, tables: SceneTables, work: Work) -> Frame:
    """Take the glow from the visibility buffer, if that has all that glows."""
    views = [each for each in frame.views() if each.pass_name == "glow" and each.runs]
    if len(views) != 1 or views[0].has_wgsl or views[0].conditional or not views[0].meshes:
        return frame
    objects = views[0].drawn_objects
    if not np.isin(objects, camera.drawn_objects).all():
        return frame
    glows = np.zeros(-(-camera.objects // 32) * 32, bool)
    glows[objects] = True
    numbers = np.unique(tables.meshes["bin"][glows[tables.meshes["first_object"]]]).tolist()
    kernel = Compute(
        "glow",
        sources("ranks", "id_pixels", "glow"),
        bind={
            "glowing": Buffer("glow/objects", np.packbits(glows, bitorder="little").view("u4")),
            "light": Texture("glow", clear=False),
            "pixels": pixels_of(camera, has_ids=True),
        },
        constants={"FIRST_BIN": numbers[0], "UNIT_BITS": work.unit_bits},
        tables=[tables.bins[each] for each in numbers],
    )
    try:
        return frame.replace("glow", kernel)
    except UnfitError as reason:
        return _left(frame, "glow", reason)
