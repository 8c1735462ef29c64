"""What an arm does to the picture, or what its kernels compute and move, in words."""

import math
from collections.abc import Iterator
from typing import Any

from ..._data.kernels import TIMED_RUN, KernelArm, Kernels, Output
from ..._data.meta import ArmMeta, Meta, TechniqueMeta
from ..._data.pictures import REFERENCE
from ..tables import Tables, scene_name
from .numbers import MISSING, factor, number, percent

_SHORT = 60

_FITS_BYTES = 2 << 20  # in the L2 cache of any desktop GPU
_MAY_FIT_BYTES = 96 << 20  # in the largest
_CACHED_RATE = 1.2  # A copy so much faster than a large one is served by a cache.
_NAMED = 4


def flip(value: float) -> str:
    if math.isnan(value):
        return "n/a"
    return "0" if value == 0 else "<0.0001" if value < 1e-4 else f"{value:.4f}"


def flicker(value: float) -> str:
    if math.isnan(value):
        return "n/a"
    return "0" if value == 0 else "<0.00001" if value < 1e-5 else f"{value:.5f}"


def standard(meta: Meta) -> str:
    """What a run's pictures were set against."""
    return "the reference" if meta.reference else "the baseline"


def is_compared(view: Tables, row: Any) -> bool:
    """The baseline has errors of its own only against a reference."""
    return bool(view.runs[row.run].reference) or not view.is_baseline(row)


def recipe(arm: ArmMeta) -> str:
    """How an arm or a reference was drawn, from its entry in the metadata."""
    how = arm.draw or ", ".join(map(_call, arm.techniques)) or "no technique"
    size = arm.size and "{}x{}".format(*arm.size)
    return " · ".join(filter(None, [how, arm.scene, size]))


def _call(technique: TechniqueMeta) -> str:
    settings = ", ".join(f"{name}={value!r}" for name, value in technique.settings.items())
    return f"{technique.name}({settings})"


def reference_name(meta: Meta) -> str:
    """In a few words, as for an axis."""
    reference = meta.reference
    assert reference
    how = reference.draw or ", ".join(map(_call, reference.techniques))
    if len(how) > _SHORT:  # A setting can be a page of WGSL.
        how = ", ".join(each.name for each in reference.techniques) or "the user's drawing"
    size = reference.size != meta.size and reference.size
    parts = [
        how or "no technique",
        "" if reference.scene in (None, meta.scene) else f"of {reference.scene}",
        "at {}x{}".format(*size) if size else "",
    ]
    return " ".join(filter(None, parts))


def about_reference(meta: Meta) -> str:
    if not (reference := meta.reference):
        return ""
    text = f"Image errors are against a reference that was not timed: {reference_name(meta)}"
    if REFERENCE in meta.resampled_from:
        text += ", resampled"
    text += "".join(f" ({note})" for note in reference.notes) + "."
    if count := reference.non_finite:
        text += f" It has NaN or infinity in up to {_pixels(count)} a frame."
    return text


def about_accuracy(view: Tables) -> str:
    """Say how the image errors are less than exact, if they are."""
    notes = (note for run in view.runs for note in run.image_error_notes or ())
    return " ".join(dict.fromkeys(notes))


def seconds(time: float) -> str:
    """Fine enough to tell a frame from the next."""
    return f"{round(time, 3):.12g} s"


def frames(row: Any) -> str:
    return f"{row.frames_compared} frame{'' if row.frames_compared == 1 else 's'} compared"


def non_finite(row: Any) -> str:
    return _pixels(row.non_finite)


def _pixels(count: float) -> str:
    return f"{count:,.0f} pixel{'' if count == 1 else 's'}"


def flaw(view: Tables, row: Any) -> str:
    """Say what is wrong with an arm's picture, or with its comparison, beyond a difference."""
    meta, said = view.runs[row.run], []
    if row.non_finite > 0:
        text = f"Its picture has NaN or infinity in up to {non_finite(row)} a frame"
        if is_compared(view, row) and row.max_error == 0:
            text += f", as at {seconds(row.worst_time)}, though it displays the same"
        said.append(f"{text}.")
    if is_compared(view, row) and not row.frames_compared:
        baseline = view.records[view.baseline_row(row)]
        giver = "this arm" if meta.reference or baseline.frames_compared else "the baseline"
        said.append(f"The picture was not compared: {giver} gave none.")
    elif is_compared(view, row) and (size := meta.resampled_from.get(row.arm)):
        said.append("The picture was resampled from {}x{}.".format(*size))
    if meta.settling and row.arm in meta.settling.growing:
        said.append(f"Its error was still growing after {meta.settling.frames:,} frames.")
    return " ".join(said)


def picture(view: Tables, row: Any) -> str:
    """Say what a table's FLIP and flicker leave out."""
    parts = []
    if is_compared(view, row) and row.max_error > 0:
        baseline, referred = (
            view.records[view.baseline_row(row)],
            bool(view.runs[row.run].reference),
        )
        text = f"Pixels differ{' from the reference' * referred} by up to {row.max_error:.0f}/255"
        if flip(row.worst_flip) != flip(row.flip) and row.worst_flip > row.flip:
            text += (
                f"; the worst frame, at {seconds(row.worst_time)}, has FLIP {flip(row.worst_flip)}"
            )
        parts += [f"{text}.", _beside_baseline(row, baseline) * (referred and row is not baseline)]
    return " ".join(filter(None, [*parts, flaw(view, row)]))


def _beside_baseline(row: Any, baseline: Any) -> str:
    figures = ("FLIP", row.flip, baseline.flip), ("flicker", row.flicker, baseline.flicker)
    shares = [
        f"{factor(own / other)} times the baseline's {name}"
        for name, own, other in figures
        if own > 0 and other > 0
    ]
    return f"It has {' and '.join(shares)}." if shares else ""


def picture_remarks(view: Tables) -> list[str]:
    lines = list(dict.fromkeys(filter(None, map(about_reference, view.runs))))
    compared = [row for row in view.records if is_compared(view, row) and row.frames_compared]
    if counts := sorted({row.frames_compared for row in compared}):
        many = f"{counts[0]} to {counts[-1]}" if counts[1:] else counts[0]
        lines.append(f"Pictures were compared in {many} frame{'s' * (counts != [1])}.")
    lines += filter(None, [about_accuracy(view)])
    if frames_drawn := [run.settling.frames for run in view.runs if run.settling]:
        lines.append(
            f"Pictures that depend on earlier frames were given {max(frames_drawn):,} frames to "
            "settle before they were compared."
        )
    return lines


def error(value: int | float) -> str:
    if math.isnan(value):
        return MISSING
    return f"{int(value):,}" if abs(value) < 2**65 and value == int(value) else f"{value:.3g}"


def amount(nbytes: float) -> str:
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if nbytes >= size:
            return f"{number(nbytes / size)} {unit}"
    return f"{nbytes:.0f} bytes"


def kernel_subject(meta: Meta, is_shared: bool) -> str:
    """Runs with arrays of several sizes give only their names."""
    kernels = meta.kernels
    assert kernels
    arrays = scene_name(meta) if is_shared else _few(kernels.arrays)
    return f"{arrays}, {kernels.cache} cache"


def outputs_and_rate(view: Tables, row: Any) -> str:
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
    wrong = [_output_difference(name, arm.outputs[name]) for name in errors if errors[name] > 0]
    said = []
    if wrong:
        said.append(f"Its outputs differ from those of {baseline}: {_few(wrong, '; ')}.")
        said += filter(None, [_as_picture(view.runs[row.run], row)])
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


def _as_picture(meta: Meta, row: Any) -> str:
    if not (meta.kernels and meta.kernels.picture) or math.isnan(row.flip):
        return ""
    kind = "tone-mapped picture" if meta.kernels.is_tone_mapped else "picture"
    return f"As a {kind}, {meta.kernels.picture} has FLIP {flip(row.flip)}."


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


def _output_difference(name: str, output: Output) -> str:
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


def kernel_cautions(meta: Meta, metric: str) -> list[str]:
    lines = []
    if metric == "wall_ms":
        lines.append(
            "Wall time includes submitting and waiting, which can take far longer than a short "
            "kernel, and hide a difference."
        )
    if meta.kernels and meta.kernels.cache == "cold" and meta.software:
        lines.append("On a software adapter, a cold cache is only partly emptied.")
    return lines


def kernel_remarks(view: Tables) -> list[str]:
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
