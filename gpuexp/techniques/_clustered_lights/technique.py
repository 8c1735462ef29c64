"""`ClusteredLights`: the passes that list each cluster's lights, and the look-up that uses them."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from ..._errors import LimitError, check_count
from ...graph import Buffer, Compute, Frame

_WGSL = Path(__file__).parent / "wgsl"
_TILES = 2040  # by default, which gives 32 pixels at 1920x1080
_PROBE_TILES = 8  # along each side of a face
_HEADER_WORDS = 12
_ROOM = 64  # entries for each cluster and for each light, all in one pool
_MASK_LIGHTS = 128  # a vec4u's bits


@dataclass(frozen=True)
class ClusteredLights:
    """Lists the lights that reach each cluster of the view, so that a pixel skips the rest.

    The picture stays the same. A light with no `distance` is in every list.

    Args:
        tile: A cluster's side in pixels. By default it is the multiple of 8 that gives about 2,000
            tiles.
        slices: How many clusters lie behind each tile. They span the depths of the lights in view.
            1 gives tiled lighting.

    Example:
        night = gx.scenes.city(night=True, lamps=1000)
        gx.compare(night, {"every light": [], "clustered": [gx.ClusteredLights()]})
    """

    tile: int | None = field(default=None, metadata={"range": (8, 128)})
    slices: int = field(default=32, metadata={"range": (1, 64)})

    def __post_init__(self) -> None:
        if self.tile is not None:
            check_count("tile", self.tile, 1, 1 << 14)
        check_count("slices", self.slices, 1, 1024)

    def apply(self, frame: Frame) -> Frame:
        if "lights" not in frame.resources:
            return frame.note("ClusteredLights does not apply: the scene has no 3D view.")
        if _light_count(frame) < 2:
            return frame.note("ClusteredLights does not apply: the scene has at most one light.")
        return frame.claim("which lights each pixel loops over").defer("shading", self._cluster)

    def _cluster(self, frame: Frame) -> Frame:
        callers = frame.callers("light_list")
        if not callers:
            return frame.note("ClusteredLights does not apply: no pass calls light_list.")
        width, height = frame.size
        tile = self.tile or 8 * max(round(math.sqrt(width * height / _TILES) / 8), 1)
        if passes := [name for name in callers if not name.startswith("probe/")]:
            frame = self._with_lists(frame, "camera", (width / tile, height / tile), passes)
        if passes := [name for name in callers if name.startswith("probe/")]:
            frame = self._with_lists(frame, "probe", (_PROBE_TILES, _PROBE_TILES), passes)
        return frame

    def _with_lists(
        self, frame: Frame, seen_by: str, tiles: tuple[float, float], passes: list[str]
    ) -> Frame:
        is_probe, lights = seen_by == "probe", _light_count(frame)
        # Its passes count toward the time of the one that lights most of the picture.
        lighting = (*frame.producers("lit"), *passes)[0]
        under, faces = ("probe/lighting", 6) if is_probe else (lighting, 1)
        columns, rows = map(math.ceil, tiles)
        # Each tile has one more list, of all its depth, for fog.
        clusters = faces * columns * rows * (self.slices + 1)
        lines, blocks = columns + rows + self.slices, -(-lights // _MASK_LIGHTS)
        most = min(frame.limits.buffer_bytes, frame.limits.storage_binding_bytes, 1 << 32) // 4
        if max(4 * clusters, 4 * faces * lines * blocks) > most:
            raise LimitError(
                f"{clusters:,} clusters of {lights:,} lights do not fit this device's buffers; "
                "give ClusteredLights a larger tile, or fewer slices"
            )
        room = min(clusters * lights, _ROOM * (clusters + lights))
        words = min(_HEADER_WORDS + 2 * clusters + room, most)
        lists = Buffer(f"{under}/lists", dtype="u4", count=words, clear=_HEADER_WORDS)
        spheres = Buffer(f"{under}/spheres", count=lights, clear=False)
        masks = Buffer(f"{under}/masks", count=faces * lines * blocks, clear=False)
        grid = {
            "eye": frame.options["probe"] if is_probe else (0, 0, 0),
            "slices": self.slices,
            "tiles": tiles,
            "longest": (2**32 - 1) // clusters,  # so that the sum of all lengths cannot wrap
            "blocks": blocks,
        }

        def kernel(name: str, threads: tuple[int, ...], **bind: object) -> Compute:
            wgsl = _files("grid", seen_by, name)
            return Compute(f"{under}/{name}", wgsl, bind={"lists": lists, **bind}, threads=threads)

        bound = kernel("spheres", (lights,), settings=grid, spheres=spheres)
        sort = kernel("masks", (4 * blocks, lines, faces), spheres=spheres, masks=masks)
        gather = kernel("lists", (columns * (self.slices + 1), rows, faces), masks=masks)
        frame = frame.add(bound, before=passes[0]).add(sort, after=bound.name)
        frame = frame.add(gather, after=sort.name)
        lookup = _files("grid", seen_by, "lookup")
        return frame.with_light_lists(lookup, passes=passes, bind={"lists": lists.name})


def _files(*names: str) -> list[Path]:
    return [_WGSL / f"{name}.wgsl" for name in names]


def _light_count(frame: Frame) -> int:
    lights = frame.resources["lights"]
    assert isinstance(lights, Buffer) and lights.count
    return lights.count
