"""What an arm of kernels computes and moves, in words."""

import math
from collections.abc import Iterator
from typing import Any

from ..._data.kernels import TIMED_RUN, KernelArm, Kernels, Output
from ..._data.meta import Meta
from ..tables import Tables, scene_name
from .numbers import MISSING, number, percent

_FITS_BYTES = 2 << 20  # in the L2 cache of any desktop GPU
_MAY_FIT_BYTES = 96 << 20  # in the largest
_CACHED_RATE = 1.2  # A copy so much faster than a large one is served by a cache.
_NAMED = 4


def error(value: int | float) -> str:
    if math.isnan(value):
        return MISSING
    return f"{int(value):,}" if abs(value) < 2**65 and value == int(value) else f"{value:.3g}"


def amount(nbytes: float) -> str:
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if nbytes >= size:
            return f"{number(nbytes / size)} {unit}"
    return f"{nbytes:.0f} bytes"


def subject(meta: Meta, is_shared: bool) -> str:
    """Runs with arrays of several sizes give only their names."""
    kernels = meta.kernels
    assert kernels
    arrays = scene_name(meta) if is_shared else _few(kernels.arrays)
    return f"{arrays}, {kernels.cache} cache"


def sentence(view: Tables, row: Any) -> str:
    return " ".join(filter(None, [_outputs(view, row), *_flaws(view, row), _rate(view, row)]))


def _arms(view: Tables, row: Any) -> dict[str, KernelArm]:
    meta: Meta = view.runs[row.run]
    assert meta.kernels
    return meta.kernels.arms


def _outputs(view: Tables, row: Any) -> str:
    arms, baseline = _arms(view, row), view.baseline_of(row)
    arm = arms[row.arm]
    unwritten = f"It never writes {_few(arm.unwritten)}." if arm.unwritten else ""
    if view.is_baseline(row):
        return unwritten
    if arm.outputs is None or arms[baseline].outputs is None:
        giver = "this arm" if arm.outputs is None else "the baseline"
        return f"Its outputs were not compared: {giver} gave none."
    errors = {name: each.error for name, each in arm.outputs.items()}
    wrong = [_difference(name, arm.outputs[name]) for name in errors if errors[name] > 0]
    said = []
    if wrong:
        said.append(f"Its outputs differ from those of {baseline}: {_few(wrong, '; ')}.")
    elif same := [name for name in errors if errors[name] == 0]:
        if any(arm.outputs[name].nan for name in same):
            if not all(arm.outputs[name].is_all_nan for name in same):
                said.append(f"Its outputs agree where they are numbers ({_few(same)}).")
        else:
            said.append(f"Its outputs are identical ({_few(same)}).")
    if alone := [name for name in errors if math.isnan(errors[name])]:
        said.append(f"Not compared, as {baseline} has none: {_few(alone)}.")
    if not errors:
        said.append("No arm writes any of the arrays, so nothing was compared.")
    return " ".join([*said, *filter(None, [unwritten])])


def _flaws(view: Tables, row: Any) -> Iterator[str]:
    """Yield what is amiss with an arm's own outputs, whatever the baseline's are."""
    outputs = _arms(view, row)[row.arm].outputs or {}
    for key, what in (("nan", "NaN"), ("infinite", "infinity")):
        places = [
            f"{name} in {getattr(each, key):,} of {each.size:,} values"
            for name, each in outputs.items()
            if getattr(each, key)
        ]
        if places:
            yield f"Its outputs hold {what}: {_few(places, '; ')}."
    if changing := [name for name, each in outputs.items() if each.changes]:
        yield f"Not every run leaves the same {_few(changing)}."


def _difference(name: str, output: Output) -> str:
    run = output.run
    when = " after a timed run" if run == TIMED_RUN else f" after run {run}" if run else ""
    return _gap(name, output) + when


def _gap(name: str, output: Output) -> str:
    if output.fault:
        return f"{name} {output.fault}"
    largest, values = output.error, output.values or 0
    where = f" in {output.differing:,} of {values:,} values," if values > 1 else ""
    if math.isinf(largest):
        return f"{name}{where} with NaN or infinity on one side"
    return f"{name}{where} by {'up to ' * (values > 1)}{error(largest)}"


def _rate(view: Tables, row: Any) -> str:
    if not row.gb_per_s > 0:
        kernels = view.runs[row.run].kernels
        if kernels and kernels.copy and kernels.arms[row.arm].bytes_moved > 0 and row.median_ms > 0:
            return "Its GB/s is not known: it is too fast to have touched its arrays whole."
        return ""
    share = row.gb_per_s / row.copy_gb_per_s
    beside = f", {percent(share)} of the copy rate" if share > 0 else ""
    return f"It moves at most {number(row.gb_per_s)} GB/s{beside}."


def cautions(meta: Meta, metric: str) -> list[str]:
    lines = []
    if metric == "wall_ms":
        lines.append(
            "Wall time includes submitting and waiting, which can take far longer than a short "
            "kernel, and hide a difference."
        )
    if meta.kernels and meta.kernels.cache == "cold" and meta.software:
        lines.append("On a software adapter, a cold cache is only partly emptied.")
    return lines


def remarks(view: Tables) -> list[str]:
    lines = []
    for meta, name in zip(view.runs, view.run_names(), strict=True):
        if kernels := meta.kernels:
            text = " ".join(filter(None, [_copy(kernels), _fit(kernels), _repeats(kernels)]))
            lines += [f"{name}: {text}" if name else text] if text else []
    if "gb_per_s" in view.rows and view.rows["gb_per_s"].notna().any():
        lines.append(
            "GB/s is an upper bound: it counts the whole of each array, once if any of it is read "
            "and once if any is written."
        )
    return lines


def _copy(kernels: Kernels) -> str:
    if not kernels.copy:
        return ""
    rates = dict.fromkeys(
        f"{number(each.gb_per_s)} GB/s for {amount(each.bytes)}"
        for each in (kernels.copy.comparable, kernels.copy.large)
    )
    return f"The copy rate is {', and '.join(rates)}."


def _fit(kernels: Kernels) -> str:
    footprint = max(arm.footprint or 0 for arm in kernels.arms.values())
    if kernels.cache == "cold" or not 0 < footprint <= _MAY_FIT_BYTES:
        return ""
    copy = kernels.copy
    shows = copy and copy.comparable.gb_per_s > _CACHED_RATE * copy.large.gb_per_s
    fits = "fits" if footprint <= _FITS_BYTES or shows else "may fit"
    return f'The data ({amount(footprint)}) {fits} in cache; cache="cold" times it from memory.'


def _repeats(kernels: Kernels) -> str:
    counts = sorted({arm.repeats for arm in kernels.arms.values() if arm.repeats})
    if not counts or counts == [1]:
        return ""
    many = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
    return f"Each GPU time is the mean of {many} runs."


def _few(names: list[str], between: str = ", ") -> str:
    more = [f"and {len(names) - _NAMED} more"] if len(names) > _NAMED + 1 else names[_NAMED:]
    return between.join([*names[:_NAMED], *more])
