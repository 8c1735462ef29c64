"""Per-object rates. They go into the object table, and the G-buffer carries them to each pixel."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from ..._errors import ArgumentError
from ...graph._draws import concatenated_ranges
from ...graph._frame import Frame
from ...graph._meshes import MeshSet
from ...graph._resources import Data
from ...graph._tasks import Task
from .rates import Rate, packed_if_given

_NAMES_SHOWN = 12


def with_object_rates(frame: Frame, rates: Mapping[str, Rate]) -> Frame:
    meshes = frame.meshes
    assert meshes
    _check_names(meshes, rates)
    # Of the names on the way to a mesh, the innermost wins.
    codes = [
        packed_if_given(next((rates[name] for name in reversed(path) if name in rates), None))
        for path in meshes.paths
    ]
    counts = meshes.table["object_count"]
    rows = concatenated_ranges(meshes.table["first_object"], counts)
    rated: dict[Data, Data] = {}

    def with_rates(objects: Data) -> Data:
        if objects not in rated:
            rated[objects] = Data(objects.array.copy())
            rated[objects].array["rate"][rows] = np.repeat(codes, counts)
        return rated[objects]

    def rebound(task: Task) -> Task:
        if not isinstance(objects := task.bindings.get("objects"), Data):
            return task
        return replace(task, bindings={**task.bindings, "objects": with_rates(objects)})

    frame = frame._claim("the objects' shading rates")._with_tasks(map(rebound, frame.tasks))
    return replace(frame, meshes=replace(meshes, objects=with_rates(meshes.objects)))


def _check_names(meshes: MeshSet, rates: Mapping[str, Rate]) -> None:
    known = sorted({name for path in meshes.paths for name in path if name})
    for name in sorted(rates.keys() - set(known)):
        nearest = get_close_matches(name, known, _NAMES_SHOWN, cutoff=0)
        raise ArgumentError(
            f"objects names {name!r}, but no visible mesh has that name or lies under it; "
            f"the nearest names are: {', '.join(map(repr, nearest)) or 'none'}"
        )
