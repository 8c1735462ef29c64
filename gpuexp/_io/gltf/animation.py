"""A glTF animation as a pure function of time."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .accessors import Accessors
from .entry import Entry
from .graph import NodeGraph, unit_quaternions

_PATHS = {  # the accessor's type, and pygfx's property
    "translation": ("VEC3", "position"),
    "rotation": ("VEC4", "rotation"),
    "scale": ("VEC3", "scale"),
    "weights": ("SCALAR", "morph_target_influences"),
}

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class _Tracks:
    """Channels of one kind that share their key times, so that one NumPy call samples them all."""

    times: Floats
    values: Floats  # key x (in-tangent, value, out-tangent, or only value) x channel x component
    interpolation: str
    attribute: str
    targets: tuple[Any, ...]

    def sample(self, time: float) -> Floats:
        after = int(self.times.searchsorted(time, "right"))
        middle = self.values.shape[1] // 2
        if after in (0, len(self.times)) or self.interpolation == "STEP":
            held: Floats = self.values[max(after - 1, 0), middle]
            return held
        start, end = self.values[after - 1], self.values[after]
        span = self.times[after] - self.times[after - 1]
        t = (time - self.times[after - 1]) / span
        blended: Floats
        if self.interpolation == "CUBICSPLINE":
            blended = start[1] + t * t * (3 - 2 * t) * (end[1] - start[1])
            blended += span * t * (1 - t) * ((1 - t) * start[2] - t * end[0])
        elif self.attribute == "rotation":
            blended = _slerp(start[0], end[0], t)
        else:
            blended = start[0] + t * (end[0] - start[0])
        return blended


class Clip:
    """Calling it poses the graph. It loops."""

    def __init__(self, animation: Entry, accessors: Accessors, graph: NodeGraph) -> None:
        self.duration = 0.0
        self.nodes: set[int] = set()
        groups: dict[tuple[bytes, str, str, int], list[tuple[Any, Floats]]] = defaultdict(list)
        for channel in animation.children("channels"):
            target = channel.child("target")
            sampler = channel.resolve("sampler", "samplers", animation)
            times = _key_times(accessors, sampler)
            self.duration = max(self.duration, float(times[-1]))
            if "node" not in target:  # an extension's, which the notes name
                continue
            node, path = target.index("node", "nodes"), target.choice("path", _PATHS)
            kind, attribute = _PATHS[path]
            way = sampler.choice("interpolation", ("LINEAR", "STEP", "CUBICSPLINE"), "LINEAR")
            output = accessors.floats(sampler, "output", kind)
            for thing, width in _targets(graph, node, path):
                shape = (len(times), 3 if way == "CUBICSPLINE" else 1, width)
                if output.size != np.prod(shape):
                    raise sampler.error(f"has {len(output):,} values for {len(times):,} key times")
                groups[times.tobytes(), way, attribute, width].append(
                    (thing, output.reshape(shape))
                )
                self.nodes.add(node)
        self._tracks = []
        for (key, way, attribute, _), channels in groups.items():
            things, values = zip(*channels, strict=True)
            stacked = np.stack(values, axis=2, dtype=float)
            self._tracks.append(_Tracks(np.frombuffer(key), stacked, way, attribute, things))

    def __call__(self, time: float) -> None:
        time = time % self.duration if self.duration > 0 else 0.0
        for tracks in self._tracks:
            values = tracks.sample(time)
            if tracks.attribute == "rotation":
                values = unit_quaternions(values)
            for target, value in zip(tracks.targets, values, strict=True):
                setattr(target, tracks.attribute, value)


def driven(animation: Entry) -> set[tuple[int, str]]:
    """The nodes that a clip moves, each with the property that it sets."""
    targets = (channel.child("target") for channel in animation.children("channels"))
    return {(each.index("node", "nodes"), each.text("path")) for each in targets if "node" in each}


def _key_times(accessors: Accessors, sampler: Entry) -> Floats:
    times = accessors.floats(sampler, "input", "SCALAR")[:, 0].astype(float)
    if not len(times) or not np.isfinite(times).all() or (np.diff(times) < 0).any():
        raise sampler.error("must be key times in rising order", "input")
    return times


def _targets(graph: NodeGraph, node: int, path: str) -> list[tuple[Any, int]]:
    """What a channel sets, each with how many numbers it takes."""
    if path == "weights":
        morphs = [
            (mesh, getattr(mesh.geometry, "morph_positions", ()))
            for mesh in graph.meshes.get(node, ())
        ]
        return [(mesh, len(targets)) for mesh, targets in morphs if targets]
    if node not in graph.objects:
        return []
    transform = graph.objects[node].local
    if transform.state_basis == "matrix":
        transform.state_basis = "components"  # so that one part can be set without the others
    return [(transform, 4 if path == "rotation" else 3)]


def _slerp(start: Floats, end: Floats, t: float) -> Floats:
    """The short way round. The result is not yet of unit length."""
    cosine = (start * end).sum(axis=1, keepdims=True)
    turn = np.arccos(np.minimum(abs(cosine), 1)) / np.pi
    # sinc has no trouble where the two are equal.
    toward = np.copysign(t * np.sinc(t * turn), cosine)
    blended: Floats = (1 - t) * np.sinc((1 - t) * turn) * start + toward * end
    return blended
