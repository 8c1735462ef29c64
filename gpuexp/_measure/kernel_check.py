"""Compares each arm's outputs with the baseline's, and records what its kernels move."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from .._errors import ArgumentError
from .._gpu.eviction import evicted_bytes
from .._results.array_error import Array, content_hash, difference, is_comparable
from .._runtime.kernels import KernelRenderer
from .._scene.arrays import Arrays
from .copy_rate import copy_rates
from .lineup import Lineup
from .user_drawing import UserDrawing


class KernelCheck:
    def __init__(self, lineup: Lineup, cache: str) -> None:
        self._lineup, self._cache = lineup, cache
        self.outputs: dict[str, dict[str, Array]] = {}
        self._arms: dict[str, dict[str, Any]] = {}
        self._copy: dict[str, Any] | None = None

    def steps(self, time: float) -> Iterator[tuple[float, str]]:
        """Yields its progress and next step. Each renderer must have drawn once, and no more."""
        lineup = self._lineup
        traffic = {arm: lineup.kernels(arm).traffic() for arm in lineup.rendered}
        given = {
            arm: self._given(arm, drawing, time)
            for arm in lineup.names
            if isinstance(drawing := lineup[arm], UserDrawing)
        }
        written = {name for each in traffic.values() for name in each.written}
        written.update(name for each in given.values() for name in each or ())
        alike: dict[str, Array] = {}
        for index, arm in enumerate(lineup.names):
            yield 0.5 * index / len(lineup.names), f"Checking the outputs of {arm}"
            names = [name for name in self._arrays(arm)._names if name in written]
            found = given[arm] if arm in given else _read(lineup.kernels(arm), names)
            record: dict[str, Any] = dict.fromkeys(("read_bytes", "written_bytes", "footprint"))
            record |= {"repeats": None, "unwritten": [], "outputs": None}
            if moved := traffic.get(arm):
                record |= {key: getattr(moved, key) for key in record if hasattr(moved, key)}
                record["unwritten"] = [name for name in names if name not in moved.written]
            if found is not None:
                hashes = {name: content_hash(array) for name, array in found.items()}
                # Arms that agree share one array, so none may change it.
                self.outputs[arm] = {
                    name: alike.setdefault(hashes[name], array) for name, array in found.items()
                }
                record["outputs"] = self._against_baseline(arm, hashes)
            self._arms[arm] = record
        for array in alike.values():
            array.flags.writeable = False
        for arm in lineup.rendered:
            yield 0.5, f"Finding how often to repeat {arm}"
            self._arms[arm]["repeats"] = lineup.calibrate(arm, time)
        yield 0.75, "Measuring the copy rate"
        if sizes := [each.read_bytes + each.written_bytes for each in traffic.values()]:
            self._copy = copy_rates(max(sizes), cold=self._cache == "cold")

    def meta(self) -> dict[str, Any]:
        kernels = {
            "arrays": list(self._arrays(self._lineup.names[0])._names),
            "cache": self._cache,
            "evicted_bytes": evicted_bytes() if self._cache == "cold" else 0,
            "copy": self._copy,
            "arms": self._arms,
        }
        return {"kernels": kernels, "size": [0, 0]}

    def _arrays(self, arm: str) -> Arrays:
        arrays = self._lineup.scenes[arm]
        assert isinstance(arrays, Arrays)
        return arrays

    def _given(self, arm: str, drawing: UserDrawing, time: float) -> dict[str, Array] | None:
        drawing.draw(time)
        found, names = drawing.outputs(), self._arrays(arm)._names
        for name in found or ():
            if name not in names:
                raise ArgumentError(
                    f"outputs() of arm {arm!r} gives {name!r}; the arrays are {', '.join(names)}"
                )
        return found

    def _against_baseline(self, arm: str, hashes: Mapping[str, str]) -> dict[str, dict[str, Any]]:
        """As JSON data. "max_error" is None where the baseline has nothing to compare with."""
        own, baseline = self.outputs[arm], self.outputs.get(self._lineup.names[0], {})
        records = {}
        for name in baseline | own:
            record: dict[str, Any] = {"hash": hashes.get(name), "max_error": None}
            if name not in own:
                record |= {"max_error": "inf", "fault": "is missing"}
            elif name in baseline and not is_comparable(baseline[name], own[name]):
                record |= {"max_error": "inf", "fault": "has another shape or other fields"}
            elif name in baseline:
                largest, differing, values = difference(baseline[name], own[name])
                error = largest if math.isfinite(largest) else "inf"
                record |= {"max_error": error, "differing": differing, "values": values}
            records[name] = record
        return records


def _read(renderer: KernelRenderer, names: list[str]) -> dict[str, Array]:
    return {
        f"{name} mip {mip}" if mip else name: level
        for name in names
        for mip, level in enumerate(renderer.levels(name))
    }
