"""A view for each shadow map, fitted to the casters or to a cascade.

A cascade covers a sphere ahead of the camera. Its size does not depend on the pose, and its map
moves by whole texels, so a shadow's edge falls on the same texels wherever the camera goes.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray

from ..._errors import ArgumentError, LimitError
from ..ir.draws import concatenated_ranges
from ..ir.dynamic_buffers import SHADOW_MATRICES, WORLD_SHADOW_MATRICES, DynamicBuffer, shadow_view
from ..ir.meshes import MeshSet
from ..ir.raster_state import Cull
from .options import Effects
from .rig import Rig, Rigging
from .views import CUBE_FACES, Matrix, Point, Viewpoint, looking, square_perspective, view_buffer

EVERYWHERE = 1e18

_RATIO = 3.0  # of one sphere's radius to the next smaller
_AHEAD = 0.6  # a sphere's centre, in radii, which leaves the eye clear of the shell where it fades
_STEPS = 32  # A map moves by so small a share of its side. Between moves, a cache can keep it.
_SIZES_AN_OCTAVE = 4

Box = tuple[NDArray[np.float64], NDArray[np.float64]]  # the least corner, and the greatest


class Sphere(NamedTuple):
    centre: NDArray[np.float64]
    radius: float


class Cascades(NamedTuple):
    spheres: list[Sphere]  # from the smallest
    casters: Sphere
    # Shadows fall where `(point - middle) @ across` is between -1 and 1.
    middle: Point
    across: Point

    def uniforms(self, origin: Point) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The sphere that each serves, and the plane of `across`. The last serves all the rest."""
        spheres = np.array([(*each.centre - origin, each.radius) for each in self.spheres])
        spheres[-1, 3] = EVERYWHERE
        return spheres, np.append(self.across, (origin - self.middle) @ self.across)


def sphere_around(box: Box) -> Sphere:
    """Its radius goes in steps, so that casters can move without changing it."""
    low, high = box
    if not (low <= high).all():
        return Sphere(np.zeros(3), 1.0)
    return Sphere((low + high) / 2, _stepped(float(np.linalg.norm(high - low)) / 2))


def _stepped(radius: float) -> float:
    return float(2 ** (np.ceil(np.log2(max(radius, 1e-9)) * _SIZES_AN_OCTAVE) / _SIZES_AN_OCTAVE))


def fit_cascades(camera: Viewpoint, casters: Box, count: int, distance: float | None) -> Cascades:
    """The last covers all that is in view up to `distance`; with none, all casters."""
    whole = sphere_around(casters)
    largest = distance / (1 + _AHEAD) if distance else whole.radius
    radii = largest / _RATIO ** np.arange(count)[::-1]
    eye, forward = camera.world_from_view[:3, 3], -camera.world_from_view[:3, 2]
    forward = forward / np.linalg.norm(forward)
    half = np.maximum(np.nan_to_num(casters[1] - casters[0], neginf=0) / 2, whole.radius / 100)
    if is_orthographic := camera.projection[3, 2] == 0:
        # Nothing is nearer in an orthographic picture, so they go where its axis meets casters.
        pace, way = forward / half, (whole.centre - eye) / half
        ahead = np.full(count, way @ pace / (pace @ pace))
    else:
        empty = np.linalg.norm(np.maximum(abs(eye - whole.centre) - half, 0))
        ahead = _AHEAD * radii + (0 if distance else empty)
    middle, across = eye, np.zeros(3)
    if distance:
        spread = _half_diagonal(camera)
        if is_orthographic:
            middle, across = eye + forward * ahead[0], forward / largest
            radii = np.geomspace(radii[0], _stepped(np.hypot(spread, largest)), count)
        else:
            # The least sphere through the eye and the far corners, or around those alone.
            centre, across = distance * min((1 + spread**2) / 2, 1), forward / distance
            radius = np.hypot(distance * spread, distance - centre)
            radii = np.geomspace(radii[0], _stepped(radius), count)
            ahead = np.append(_AHEAD * radii[:-1], centre)
    spheres = [Sphere(eye + forward * t, float(r)) for t, r in zip(ahead, radii, strict=True)]
    return Cascades(spheres if distance else [*spheres[:-1], whole], whole, middle, across)


def _half_diagonal(camera: Viewpoint) -> float:
    """How far the view's corners lie from its axis; for a perspective camera, a unit ahead."""
    projection, scales = camera.projection, np.linalg.norm(camera.world_from_view[:3, :3], axis=0)
    off_centre = np.abs(projection[:2, 2:]).sum(axis=1)
    halves = (1 + off_centre) / np.abs(projection.diagonal()[:2]) * scales[:2]
    return float(np.linalg.norm(halves) / (scales[2] if projection[3, 2] else 1))


def cascade_view(
    sphere: Sphere, casters: Sphere, direction: NDArray[Any], side: int, anchor: Point
) -> Viewpoint:
    """It is deep enough for every caster. What lies beyond them all compares as the far plane.

    Its texels lie on a grid through `anchor`.
    """
    placed = looking((0, 0, 0), direction)
    axes, stride = placed[:3, :3], max(side // _STEPS, 1)
    texel = 2 * sphere.radius / (side - stride - 4)  # with room for the move, and for filtering
    depth_step = 2 * casters.radius / _STEPS
    steps = np.array([texel * stride, texel * stride, depth_step])
    centre = np.append(sphere.centre @ axes[:, :2], casters.centre @ axes[:, 2]) - anchor @ axes
    placed[:3, 3] = anchor + axes @ (np.round(centre / steps) * steps + 0.0)
    projection = np.diag([2 / (texel * side)] * 2 + [-0.5 / (casters.radius + depth_step), 1])
    projection[2, 3] = 0.5
    return Viewpoint(placed, projection)


_BLOCK = 1024


class CasterBounds:
    """Following it reads only the blocks of objects in which one has moved."""

    def __init__(self, meshes: MeshSet, rig: Rig, rigging: Rigging) -> None:
        self._rig, self._version = rig, -1
        casting = meshes.table[meshes.table["casts_shadow"]]
        objects = concatenated_ranges(casting["first_object"], casting["object_count"])
        is_deformed = rig.bounds.array[objects, 1, 0] > EVERYWHERE / 2
        self._rigid = np.zeros(len(rig.bounds.array), bool)
        self._rigid[objects[~is_deformed]] = True
        self._blocks = np.full((-(-len(self._rigid) // _BLOCK), 2, 3), np.inf)

        # A skinned vertex lies among the places that the bones would each take it to.
        is_skinned = (casting["skin"] >= 0).repeat(casting["object_count"])
        bones = rigging.first_bone + np.arange(len(rigging.palettes.nodes) * is_skinned.any())
        self._deforming = np.concatenate([objects[is_deformed & ~is_skinned], bones])
        centres, extents = np.moveaxis(rigging.boxes[rigging.deformed], 1, 0)
        low, negated = _corners(centres, extents)
        self._rest = (low, -negated)
        targets = np.array([count for _, count in rigging.morphs], np.intp)
        self._first_weight, self._weight_starts = rigging.first_weight, targets.cumsum() - targets
        self._morph_reach = np.abs(meshes.morph_deltas.array[:, 0, :3]).max(axis=0, initial=0)

    def box(self) -> Box:
        bounds = self._rig.bounds
        if bounds.version != self._version:
            for block in np.unique(bounds.changed_since(self._version) // _BLOCK).tolist():
                rows = slice(block * _BLOCK, (block + 1) * _BLOCK)
                centres, extents = np.moveaxis(bounds.array[rows][self._rigid[rows], :2], 1, 0)
                self._blocks[block] = _corners(centres, extents)
            self._version = bounds.version
        corners = self._blocks.min(axis=0, initial=np.inf)
        if len(self._deforming):
            pose, (low, high) = self._rig.pose.array[self._deforming], self._rest
            centres = pose[..., :3] @ (low + high) / 2 + pose[..., 3]
            reach = (high - low) / 2 + self._weight() * self._morph_reach
            extents = np.abs(pose[..., :3]) @ reach
            corners = np.minimum(corners, _corners(centres, extents))
        return self._rig.origin + corners[0], self._rig.origin - corners[1]

    def _weight(self) -> float:
        """The most that a mesh's morph weights add up to. Whole, so that cascades stay in place."""
        weights = np.abs(self._rig.pose.array.ravel()[self._first_weight :])
        return float(np.ceil(np.add.reduceat(weights, self._weight_starts).max(initial=1)))


def _corners(centres: NDArray[np.float32], extents: NDArray[np.float32]) -> NDArray[np.float64]:
    """The least corner, and the greatest negated. A box with no extent is hidden."""
    shown = extents.any(axis=1)
    sides = np.array([centres - extents, -centres - extents], float)[:, shown]
    return np.asarray(sides.min(axis=1, initial=np.inf))


MAX_SHADOW_MAPS = 256


@dataclass
class _Caster:
    """One row of the lights, and its maps."""

    row: int
    first_layer: int
    projection: Matrix
    faces: tuple[Any, ...]  # of a cube; or one None; or empty, for cascades
    bias: float
    anchor: Point  # where the light aimed when it was read
    direction: NDArray[np.float64] = field(default_factory=lambda: np.zeros(3))


class ShadowViews:
    """`casting` has each pygfx light that casts shadows, its first row, and how many it has."""

    def __init__(
        self, casting: list[tuple[Any, int, int]], lights: DynamicBuffer, effects: Effects
    ) -> None:
        self._lights, self._side = lights, effects.shadow_size
        if (maps := sum(_maps_of(each, effects) * n for each, _, n in casting)) > MAX_SHADOW_MAPS:
            cascades = f" and {effects.cascades} for each directional one" * (effects.cascades > 1)
            raise LimitError(
                f"the lights need {maps} shadow maps, six for each point light{cascades}; "
                f"the limit is {MAX_SHADOW_MAPS}"
            )
        self._casters: list[_Caster] = []
        culls: list[Cull] = []
        for light, first, count in casting:
            is_cascaded = isinstance(light, gfx.DirectionalLight) and effects.cascades > 1
            faces = CUBE_FACES if isinstance(light, gfx.PointLight) else (None,) * (not is_cascaded)
            projection, bias = _projection(light, self._side), light.shadow.bias
            anchor = np.nan_to_num(getattr(light, "target", light).world.position)
            for row in range(first, first + count):
                lights.array["shadow_layer"][row] = len(culls)
                self._casters.append(_Caster(row, len(culls), projection, faces, bias, anchor))
                culls += [Cull(light.shadow.cull_mode)] * _maps_of(light, effects)
        self.culls = tuple(culls)
        self.has_cascades = any(not each.faces for each in self._casters)
        blank = np.zeros((max(len(culls), 1), 4, 4), np.float32)
        self.dynamic_buffers = {
            SHADOW_MATRICES: DynamicBuffer(blank),
            WORLD_SHADOW_MATRICES: DynamicBuffer(blank.copy()),
        }
        self.dynamic_buffers |= {shadow_view(layer): view_buffer() for layer in range(len(culls))}
        self._shown: dict[int, Viewpoint] = {}
        self._origin = np.zeros(3)

    def move_origin(self, origin: Point) -> None:
        self._origin, shown, self._shown = origin, self._shown, {}
        for layer, view in shown.items():
            self._show(layer, view)

    def follow(
        self, rows: NDArray[np.intp] | slice, positions: NDArray[Any], directions: NDArray[Any]
    ) -> None:
        """These rows, which ascend, have moved. They may share one direction."""
        if not self._casters:
            return
        rows = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
        for caster in self._casters:
            at = int(rows.searchsorted(caster.row))
            if at < len(rows) and rows[at] == caster.row:
                caster.direction = directions[at % len(directions)]
                for layer, face in enumerate(caster.faces, caster.first_layer):
                    placed = looking(positions[at], *face or [caster.direction])
                    self._show(layer, Viewpoint(placed, caster.projection))

    def cover(self, cascades: Cascades, anchor: Point | None) -> None:
        """Fit each directional light's maps to the cascades.

        Texels are counted from `anchor`, or else from the light's target, so that a scene has the
        same shadows wherever it stands.
        """
        for caster in (each for each in self._casters if not each.faces):
            start = caster.anchor if anchor is None else anchor
            for layer, sphere in enumerate(cascades.spheres, caster.first_layer):
                view = cascade_view(sphere, cascades.casters, caster.direction, self._side, start)
                self._show(layer, view)
            # A bias stays the distance that it is in the light's own shadow camera.
            bias = np.float32(caster.bias * abs(view.projection[2, 2] / caster.projection[2, 2]))
            if bias != self._lights.array["shadow_bias"][caster.row]:
                self._lights.array["shadow_bias"][caster.row] = bias
                self._lights.touch(slice(caster.row, caster.row + 1))

    def _show(self, layer: int, view: Viewpoint) -> None:
        if layer not in self._shown or _content(view) != _content(self._shown[layer]):
            dynamic, self._shown[layer] = self.dynamic_buffers[shadow_view(layer)], view
            dynamic.assign(view.pack((self._side, self._side), self._origin))
            row = slice(layer, layer + 1)
            self.dynamic_buffers[SHADOW_MATRICES].write(row, dynamic.array["clip_from_relative"])
            self.dynamic_buffers[WORLD_SHADOW_MATRICES].write(row, dynamic.array["clip_from_world"])


def _content(view: Viewpoint) -> bytes:
    return view.world_from_view.tobytes() + view.projection.tobytes()


def _maps_of(light: Any, effects: Effects) -> int:
    if isinstance(light, gfx.DirectionalLight):
        return effects.cascades
    return len(CUBE_FACES) if isinstance(light, gfx.PointLight) else 1


def _projection(light: Any, side: int) -> Matrix:
    """The planes are those that pygfx would use, so that a bias means the same."""
    camera, is_spot = light.shadow.camera, isinstance(light, gfx.SpotLight)
    if isinstance(light, gfx.DirectionalLight):
        projection = np.array(camera.projection_matrix, float)
    else:
        far = light.distance * 10 or camera.far
        near = far / 1e6 if light.distance or is_spot else camera.near
        # A cube's faces overlap, so that filtering has texels on both sides of a seam.
        half_angle = light.angle if is_spot else np.arctan(side / (side - 4))
        projection = square_perspective(half_angle, near, far)
    if not abs(Viewpoint(np.eye(4), projection).handedness) > 0:
        raise ArgumentError("a light's shadow camera has a projection that is NaN or flat")
    return projection
