"""pygfx lights, and arrays of them, into the buffer of lights."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import numpy as np
import pygfx as gfx
from numpy.typing import NDArray

from ..._errors import ArgumentError, LimitError, check_choice
from ..._limits import MAX_OBJECTS
from ..ir.dynamic_buffers import LIGHTS, DynamicBuffer
from ..pixels.color import to_linear
from ..shaderlib.layouts import LIGHT, LightFlag, LightKind
from .edits import MoveLog
from .options import Effects
from .shadow_views import MAX_SHADOW_MAPS as MAX_SHADOW_MAPS
from .shadow_views import ShadowViews
from .transforms import parent_matrices


def is_array(light: Any) -> bool:
    return isinstance(light, gfx.PointLight | gfx.SpotLight) and hasattr(
        light.geometry, "positions"
    )


class LightArray:
    """Its positions and normals are compared at every draw, so their edits need no marking."""

    def __init__(self, light: Any) -> None:
        self._light = light
        self._positions = self._rows("positions", (3,))
        self.count = len(self._positions)
        self.tints = np.ones((self.count, 3), np.float32)
        if hasattr(light.geometry, "colors"):
            colors = self._rows("colors", (3, 4))[:, :3]
            self.tints = to_linear(colors / 255 if colors.dtype == np.uint8 else colors)
        is_aimed = isinstance(light, gfx.SpotLight) and hasattr(light.geometry, "normals")
        self._normals = self._rows("normals", (3,)) if is_aimed else None
        self._seen: tuple[bytes, ...] = ()

    def _rows(self, name: str, widths: tuple[int, ...]) -> NDArray[Any]:
        geometry = self._light.geometry
        data, count = getattr(geometry, name).data, geometry.positions.nitems
        if data is None or data.shape not in [(count, width) for width in widths]:
            shapes = " or ".join(f"{count} x {width}" for width in widths)
            raise ArgumentError(
                f"the {name} of a light's geometry must be an array of {shapes}; "
                f"got {None if data is None else data.shape}"
            )
        start, length = geometry.positions.draw_range
        rows: NDArray[Any] = data[start : start + length]
        return rows

    def poll(self) -> bool:
        """Whether its arrays have changed since the last call."""
        now = tuple(each.tobytes() for each in (self._positions, self._normals) if each is not None)
        has_changed, self._seen = now != self._seen, now
        return has_changed

    def posed(self) -> tuple[NDArray[np.float64], NDArray[np.float64] | None]:
        """Its positions in the world, and its directions if it has its own."""
        matrix = self._light.world.matrix
        positions = _turned(matrix, self._positions)
        positions += matrix[:3, 3:]
        return positions.T, None if self._normals is None else _turned(matrix, self._normals).T


def _turned(matrix: NDArray[Any], rows: NDArray[Any]) -> NDArray[np.float64]:
    """As 3 x N, since NumPy is slow along an axis of three. `@` would wait for BLAS's threads."""
    return np.asarray(np.einsum("ij,jn->in", matrix[:3, :3], rows.T.astype(float, order="C")))


class Origins:
    def __init__(self, nodes: Sequence[Any]) -> None:
        self._worlds = [node.world for node in nodes]
        self._log = MoveLog(self._worlds)
        self.positions = np.zeros((len(nodes), 3))

    def forget(self, index: int) -> None:
        """Have the next poll take that object as moved."""
        self._log.add(index)

    def poll(self) -> NDArray[np.bool_] | None:
        """Which objects have moved since the last call, if any has."""
        if not (changed := self._log.moved()):
            return None
        moved = np.zeros(len(self._worlds), bool)
        moved[np.array(changed)] = True
        worlds = [self._worlds[each] for each in changed]
        local = np.concatenate(
            [
                each.position if each.state_basis == "components" else each.matrix[:3, 3]
                for each in map(attrgetter("own"), worlds)
            ]
        ).reshape(-1, 3)
        with np.errstate(all="ignore"):
            rows = parent_matrices(worlds)[:, :3]
            self.positions[moved] = (rows[..., :3] @ local[..., None])[..., 0] + rows[..., 3]
        self._log.done()
        return moved


MAX_LIGHTS = 2 * MAX_OBJECTS

_FARTHEST = 1e18  # squares of anything larger overflow a 32-bit float
_ROUNDED_FROM = 256  # Nearer to the origin than this, a position's rounding does not matter.
_MANY_LIGHTS = 256
_AHEAD = np.array([0.0, 0.0, -1.0])
_FALLOFFS = {"pygfx": 0, "gltf": LightFlag.GLTF_FALLOFF.value}
_KINDS = {
    gfx.DirectionalLight: LightKind.DIRECTIONAL,
    gfx.PointLight: LightKind.POINT,
    gfx.SpotLight: LightKind.SPOT,
}

_PLACED = {"position", "remainder", "direction", "shadow_layer", "shadow_bias"}

Rows = NDArray[np.intp] | slice


def ambient_light(lights: list[Any]) -> NDArray[np.float32]:
    ambient = [light for light in lights if isinstance(light, gfx.AmbientLight)]
    return sum(_colors(ambient), np.zeros(3, np.float32))


def _colors(lights: list[Any]) -> NDArray[np.float32]:
    colors = to_linear([light.color.rgb for light in lights]).reshape(-1, 3)
    colors *= np.array([each.intensity for each in lights], np.float32)[:, None]
    return np.asarray(np.nan_to_num(colors))


class Lights:
    """A pygfx light has one row of the buffer, or one for each position of its geometry."""

    def __init__(self, found: list[Any], effects: Effects) -> None:
        lights: list[Any] = [light for light in found if isinstance(light, tuple(_KINDS))]
        self._arrays = {at: LightArray(each) for at, each in enumerate(lights) if is_array(each)}
        counts = np.ones(len(lights), np.intp)
        counts[list(self._arrays)] = [each.count for each in self._arrays.values()]
        self.count, self._firsts = int(counts.sum()), np.cumsum(counts) - counts
        if self.count > MAX_LIGHTS:
            raise LimitError(f"the scene has {self.count:,} lights; the limit is {MAX_LIGHTS:,}")
        self.sources = lights, counts  # each pygfx light, and how many rows it has
        self._is_single = ~np.isin(np.arange(len(lights)), list(self._arrays))

        records = np.zeros(max(self.count, 1), LIGHT.dtype)
        records[: self.count] = _records(lights).repeat(counts)
        for at, array in self._arrays.items():
            records["color"][self._rows_of(at)] *= np.nan_to_num(array.tints)
        self._colors, self._dynamic = records["color"].copy(), DynamicBuffer(records)
        self._has_hidden = self._has_remainders = False
        self.sun_only = self.count == 1 and bool(records["kind"][0] == LightKind.DIRECTIONAL)
        casting = [at for at, light in enumerate(lights) if light.cast_shadow]
        self.shadows = ShadowViews(
            [(lights[at], int(self._firsts[at]), int(counts[at])) for at in casting],
            self._dynamic,
            effects,
        )
        self.dynamic_buffers = {LIGHTS: self._dynamic} | self.shadows.dynamic_buffers

        # One that a camera carries points where the camera does.
        aimed = [(at, each) for at, each in enumerate(lights) if hasattr(each, "target")]
        self._carried = {at: each.parent for at, each in aimed if _is_carried(each)}
        targets = {at: each.target for at, each in aimed if at not in self._carried}
        self._origins = Origins([*lights, *targets.values()])
        self._aims = np.arange(len(lights))
        self._aims[list(targets)] = len(lights) + np.arange(len(targets))
        self._places = {id(light): (at, _fixed(light)) for at, light in enumerate(lights)}
        self.follow()

    def edit(self, light: Any, *, is_shown: bool) -> bool:
        """Read one light's factors again. False if more has changed, which needs new `Lights`.

        One that is hidden goes dark, but must not go on drawing shadow maps.
        """
        at, fixed = self._places.get(id(light), (-1, None))
        if at < 0 or (light.cast_shadow and not is_shown):
            return at < 0 and light.cast_shadow and not is_shown
        if fixed != _fixed(light):
            return False
        array, first = self._arrays.get(at), self._firsts[at]
        rows = self._rows_of(at) if array else slice(first, first + 1)
        new = _records([light])[0]
        new["color"] *= is_shown
        self._colors[rows] = new["color"] * (np.nan_to_num(array.tints) if array else 1)
        for name in {*new.dtype.names} - _PLACED:
            self._dynamic.array[name][rows] = self._colors[rows] if name == "color" else new[name]
        self._origins.forget(at)  # so that `follow` writes its rows
        return True

    def follow(self) -> None:
        moved = self._origins.poll()
        edited = {at for at, array in self._arrays.items() if array.poll()}
        if moved is None and not edited:
            return
        count, origins = len(self._aims), self._origins.positions
        changed = np.zeros(count, bool) if moved is None else moved[:count] | moved[self._aims]
        with np.errstate(all="ignore"):
            directions = origins[self._aims] - origins[:count]
            for at, camera in self._carried.items():
                directions[at] = camera.world.matrix[:3] @ (0, 0, -1, 1) - origins[at]
            if len(singles := (changed & self._is_single).nonzero()[0]):
                self._place(self._firsts[singles], origins[singles], directions[singles])
            for at, array in self._arrays.items():
                if array.count and (changed[at] or at in edited):
                    positions, own = array.posed()
                    aims = directions[at : at + 1] if own is None else own
                    self._place(self._rows_of(at), positions, aims)

    def _rows_of(self, at: int) -> slice:
        return slice(self._firsts[at], self._firsts[at] + self._arrays[at].count)

    def _place(self, rows: Rows, positions: NDArray[Any], directions: NDArray[Any]) -> None:
        """A light whose position holds a NaN or an infinity is dark."""
        records = self._dynamic.array
        is_few = len(positions) < _MANY_LIGHTS
        farthest = abs(positions).max() if is_few else np.maximum(-positions.min(), positions.max())
        self._has_remainders |= not farthest < _ROUNDED_FROM
        if self._has_hidden or not farthest < _FARTHEST:
            usable = (np.abs(positions) < _FARTHEST).all(axis=1, keepdims=True)
            positions, self._has_hidden = np.where(usable, positions, 0.0), True
            records["color"][rows] = self._colors[rows] * usable
        lengths = np.sqrt((directions * directions).sum(axis=1, keepdims=True))
        directions = np.where((lengths > 0) & (lengths < np.inf), directions / lengths, _AHEAD)
        # Over many rows, NumPy is slow along an axis of three.
        for axis in (slice(None),) if is_few else range(3):
            records["position"][rows, axis] = positions[:, axis]
            records["direction"][rows, axis] = directions[:, axis]
            if self._has_remainders:
                records["remainder"][rows, axis] = positions[:, axis] - positions[:, axis].astype(
                    "f4"
                )
        self._dynamic.touch(rows)
        self.shadows.follow(rows, positions, directions)


def _fixed(light: Any) -> tuple[object, ...]:
    """What decides a light's rows, its aim and its shadow maps."""
    fixed: tuple[object, ...] = light.cast_shadow, getattr(light, "target", None)
    if is_array(light):
        buffers = (
            getattr(light.geometry, each, None) for each in ("positions", "normals", "colors")
        )
        fixed += tuple(each and (each, id(each.data), each.draw_range) for each in buffers)
    if light.cast_shadow:
        shadow, camera = light.shadow, light.shadow.camera
        fixed += shadow.bias, shadow.cull_mode, camera.projection_matrix.tobytes()
        fixed += getattr(light, "distance", 0), getattr(light, "angle", 0)
    return fixed


def _is_carried(light: Any) -> bool:
    return isinstance(light.parent, gfx.Camera)


def _flags(light: Any) -> int:
    falloff = check_choice("a light's falloff", getattr(light, "falloff", "pygfx"), _FALLOFFS)
    return _FALLOFFS[falloff] | LightFlag.LIT_SIDES_CAST.value * bool(
        light.shadow.cull_mode != "front"
    )


def _records(lights: list[Any]) -> NDArray[Any]:
    records = np.zeros(len(lights), LIGHT.dtype)
    records["kind"] = [
        next(kind for of_class, kind in _KINDS.items() if isinstance(light, of_class))
        for light in lights
    ]
    records["color"], records["shadow_layer"] = _colors(lights), -1
    records["shadow_bias"] = [light.shadow.bias for light in lights]
    records["reach"] = np.minimum([getattr(light, "distance", 0) for light in lights], _FARTHEST)
    records["reach"][np.isnan(records["reach"])] = 0
    records["decay"] = [getattr(light, "decay", 0) for light in lights]
    records["flags"] = [_flags(light) for light in lights]
    for at in np.flatnonzero(records["kind"] == LightKind.SPOT):
        angle, penumbra = lights[at].angle, lights[at].penumbra
        records["cone"][at] = np.cos([angle, angle * (1 - penumbra)])
    return records
