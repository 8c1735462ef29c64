"""Where the time of a lone arm goes, and what of its work is redundant."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..._data.run import Run
from ..tables import Tables
from .numbers import number, percent

_MAX_PASSES = 10
_MAX_FINDINGS = 5
_MAX_OBJECTS = 3
_COUNTERS = {
    "draws": "draw",
    "triangles": "triangle",
    "dispatches": "dispatch",
    "binds": "bind",
    "uploads": "upload",
}


@dataclass(frozen=True)
class Part:
    """A line of the table."""

    name: str
    ms: float
    share: float  # Of the frame.
    is_total: bool = False
    draws: float = 0
    contents: str = ""

    @property
    def cells(self) -> list[str]:
        share = percent(self.share) if math.isfinite(self.share) else ""
        return [self.name, number(self.ms), share, f"{self.draws:,.0f}" if self.draws > 0 else ""]


@dataclass(frozen=True)
class Breakdown:
    headline: str
    headings: list[str]
    parts: list[Part]
    counters: list[str]  # Sentences.
    redundancy: str  # The sentence that leads the findings.
    findings: list[tuple[str, str, str]]  # What each is, its cost, and its line.


def applies(view: Tables) -> bool:
    """A lone arm has nothing to be set against. A search that found no winner has its own text."""
    return len(view.rows) == 1 and view.runs[0].tuning is None


def breakdown(view: Tables) -> Breakdown:
    run = view.sources[0]
    frames = run.frames.set_index(["trial", "frame"])
    wall, gpu = (_typical(run, frames[name]) for name in ("wall_ms", "gpu_ms"))
    whole = gpu if run.is_of_kernels and gpu > 0 else wall
    on_cpu = [] if run.is_of_kernels and gpu > 0 else _cpu_parts(run, frames, whole)
    passes = _pass_parts(run, frames, whole)
    on_gpu = [Part("GPU", gpu, gpu / whole, True, sum(each.draws for each in passes)), *passes]
    headings = ["", "ms", "of the whole" if run.is_of_kernels else "of the frame", "draws"]
    return Breakdown(
        _headline(run, wall, gpu, on_cpu, passes),
        headings,
        on_cpu + on_gpu * bool(passes),
        list(filter(None, [_counters(run, frames), _objects(run.table("objects"))])),
        *_redundancy(run, wall),
    )


def _typical(run: Run, values: Any) -> Any:
    """The median frame's. With work that recurs, which that frame lacks, the median turn's mean."""
    values = values.astype(float)
    return (values.groupby("trial").mean() if run.has_cycles else values).median()


def _cpu_parts(run: Run, frames: pd.DataFrame, whole: float) -> list[Part]:
    """The CPU's total, and then its parts, the largest first."""
    times = frames.reindex(columns=["sync_ms", "cpu_ms", "upload_ms", "submit_ms", "encode_ms"])
    if times["cpu_ms"].isna().all():
        return []
    uploads, submits = times["upload_ms"].fillna(0), times["submit_ms"].fillna(0)
    rest = times["cpu_ms"] - uploads - submits
    parts = {"reading the scene": times["sync_ms"], "encoding passes": rest}
    if times["encode_ms"].notna().any():
        own = (rest - times["encode_ms"]).clip(lower=0)
        parts = {"Python outside passes": own, "encoding passes": times["encode_ms"]}
    parts["uploads"] = uploads
    if not run.meta.software:  # Such an adapter draws during the submit.
        parts["submitting"] = submits
    total = _typical(run, sum(parts.values()))
    found = [Part(name, ms := _typical(run, each), ms / whole) for name, each in parts.items()]
    found = sorted((each for each in found if each.ms > 0), key=lambda each: -each.ms)
    return [Part("CPU", total, total / whole, True), *found]


def _pass_parts(run: Run, frames: pd.DataFrame, whole: float) -> list[Part]:
    """The costliest passes, and one part for all the others."""
    if run.passes.empty:
        return []
    grouped = run.passes.groupby(["trial", "frame", "pass_name"], sort=False)[["gpu_ms", "draws"]]
    # A pass that did not run took no time. One that was not timed took an unknown time.
    sums = grouped.sum().where(grouped.count().eq(grouped.size(), axis=0))
    by_frame = sums.unstack(fill_value=0).reindex(frames.index, fill_value=0)
    ms, draws = (_typical(run, by_frame[name]) for name in ("gpu_ms", "draws"))
    order = ms.reindex(run.passes["pass_name"].unique()).sort_values(ascending=False, kind="stable")
    program = run.meta.arms[run.arms[0]].program
    contents = program.pass_contents if program else {}
    shown = list(order.index[: _MAX_PASSES + (len(order) == _MAX_PASSES + 1)])
    parts = [
        Part(name, ms[name], ms[name] / whole, False, draws[name], contents.get(name, ""))
        for name in shown
    ]
    if len(others := order.drop(shown)):
        total, name = others.sum(skipna=False), f"{len(others):,} other passes"
        parts.append(Part(name, total, total / whole, False, draws[others.index].sum()))
    return parts


def _headline(run: Run, wall: float, gpu: float, on_cpu: list[Part], passes: list[Part]) -> str:
    if run.is_of_kernels:
        if not gpu > 0:
            return f"A run takes {number(wall)} ms."
        return f"The kernels take {number(gpu)} ms on the GPU{_most(passes, gpu)}."
    subject = "The frame" if len(run.frames) > 1 else "The run"
    start = f"{subject} takes {number(wall)} ms"
    if not on_cpu:
        return f"{start}."
    cpu = f"{number(on_cpu[0].ms)} ms on the CPU"
    if not gpu > 0:
        return f"{start}: {cpu}{_most(on_cpu[1:], on_cpu[0].ms)}. Its GPU time is not known."
    if gpu > on_cpu[0].ms:
        return f"{start}: {number(gpu)} ms on the GPU{_most(passes, gpu)}, and {cpu}."
    return f"{start}: {cpu}{_most(on_cpu[1:], on_cpu[0].ms)}, and {number(gpu)} ms on the GPU."


def _most(parts: list[Part], total: float) -> str:
    if not parts or not parts[0].ms > 0:
        return ""
    share = min(parts[0].ms / total, 1)
    return f", {'all' if share > 0.995 else percent(share)} of it in {parts[0].name}"


def _counters(run: Run, frames: pd.DataFrame) -> str:
    typical = frames.reindex(columns=[*_COUNTERS, "upload_bytes", "gpu_bytes"]).apply(
        lambda each: _typical(run, each) if each.notna().any() else math.nan
    )
    items = [_count(typical[name], noun) for name, noun in _COUNTERS.items() if typical[name] > 0]
    if typical["upload_bytes"] > 0:
        items.append(f"{size(typical['upload_bytes'])} uploaded")
    if typical["gpu_bytes"] > 0:
        items.append(f"{size(typical['gpu_bytes'])} of GPU memory")
    return f"It has {', '.join(items)}." if items else ""


def _objects(objects: pd.DataFrame) -> str:
    """Name the objects with the most triangles and uploads, unless all are alike."""
    sentences = []
    for column, what, amount in (
        ("triangles", "triangles", "{:,.0f}".format),
        ("upload_bytes", "uploaded", size),
    ):
        some = objects[objects[column] > 0]
        if len(some) and (some[column].nunique() > 1 or len(some) <= _MAX_OBJECTS < len(objects)):
            most = some.nlargest(_MAX_OBJECTS, column)
            pairs = zip(most["object"], most[column], strict=True)
            listed = ", ".join(f"{name} ({amount(value)})" for name, value in pairs)
            sentences.append(f"Most {what}: {listed}.")
    return " ".join(sentences)


def _redundancy(run: Run, wall: float) -> tuple[str, list[tuple[str, str, str]]]:
    program, findings = run.meta.arms[run.arms[0]].program, run.table("findings")
    if not program or program.held_bytes is None:  # It was not inspected.
        return "", []
    if findings.empty:
        return "No redundant work was found.", []
    total = findings["cost_ms"].sum()
    lead = f"Redundant calls take {number(total)} ms a frame in wgpu, {percent(total / wall)} of it"
    if len(findings) > _MAX_FINDINGS:
        lead += f". The {_MAX_FINDINGS} costliest of {len(findings)} findings"
    shown = findings.head(_MAX_FINDINGS).to_dict("records")
    return f"{lead}:", [(_finding(each), number(each["cost_ms"]), each["line"]) for each in shown]


def _finding(row: Any) -> str:
    count, what = row["count"], row["what"]
    amount = f" ({size(row['bytes'])})" if row["bytes"] else ""
    text = {
        "upload": f"{_count(count, what[:-1] + ' upload')} of unchanged bytes{amount}",
        "bind": f"{_count(count, 'bind')} of {what} that were already bound",
        "draw": f"{_count(count, 'draw')} that could join the one before, by merging or instancing",
        "create": f"{_count(count, what[:-1])} made again in every frame{amount}",
    }.get(row["kind"], f"{count:,} {what}")
    return f"{text}: {row['objects']}" if row["objects"] else text


def _count(count: float, noun: str) -> str:
    plural = "" if round(count) == 1 else "es" if noun.endswith("ch") else "s"
    return f"{count:,.{0 if count >= 1 else 2}f} {noun}{plural}"


def size(nbytes: float) -> str:
    if nbytes < 1000:
        return f"{nbytes:.0f} bytes"
    return f"{number(nbytes / 1e3)} kB" if nbytes < 1e6 else f"{number(nbytes / 1e6)} MB"
