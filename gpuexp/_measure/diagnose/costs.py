"""What costs most: objects, materials and lights, found by leaving groups out and parting them.

The search uses very few frames for each group, and only chooses what to look at. Every figure
that is reported comes from fresh trials afterwards, so the choice does not bias it.
"""

import heapq
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from ..._data.diagnosis import Cost, Kind
from ..progress import Steps
from ..provenance import as_line
from .shares import Shares
from .subject import Clock, Experiment, Item, Sample, Samples, Subject, mean_of, measured

# It leaves nothing out, but pays for the means of doing so, as the others do.
_CONTROL = Experiment(left_out=frozenset([None]))
_PARTS = 4  # Two halvings at once share the frames of the whole.
_EVENNESS = 0.3  # The weight of the guess that all items cost the same.
_WORTH_PARTING, _WORTH_REPORTING = 0.03, 0.004  # Of the GPU's time, and of the frame.
_STANDS_OUT = 2.0  # In a group with a culprit, an item costs so many times one of another group.
_STEADY, _MAX_SEARCH_TRIALS = 0.04, 7  # The noise that a search's figure may have, of the frame.
_LONG_MS = 100  # In such a frame, a stall is too short to mislead, so one trial may do.
_ABOVE_NOISE = 3  # Standard deviations. A group that saves less has estimates of zero.
_MANY = 10  # Objects.
_WORTH_OVERTIME = 0.15  # Of the frame.
_FINALISTS: dict[Kind, int] = {"object": 10, "light": 5, "material": 5}
_TIME_FOR: dict[Kind, float] = {"object": 3, "material": 1, "light": 1}
_SEARCHING = 0.62  # Of the time. The rest is for the fresh trials.
_TRIALS, _RECHECK = range(4, 24), range(8, 8)
_DRIFT = 1.3  # A frame whose time has changed so much since its shares gets a note.
_PRECISE = 0.1  # Half an interval, as a part of the largest cost.


@dataclass
class Costs:
    """`estimates` has each object's GPU time, as its part of the smallest group that was tried."""

    of_item: dict[Item, Cost] = field(default_factory=dict)
    estimates: dict[Item, float] = field(default_factory=dict)
    counts: dict[Kind, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class CostSearch:
    def __init__(self, subject: Subject, shares: Shares) -> None:
        self._subject, self._shares = subject, shares
        self.costs = Costs()
        self._scores: dict[Item, float] = {}  # Of items that were left out alone.

    def steps(self, clock: Clock, overtime: Clock) -> Steps[None]:
        """Search until `clock` ends, and until `overtime` does while it closes in on a culprit."""
        subject = self._subject
        items = {kind: each for kind, each in subject.items().items() if each}
        searching = clock.part(_SEARCHING)
        kinds = [kind for kind in _TIME_FOR if kind in items]
        for at, kind in enumerate(kinds):
            if _PARTS * subject.seconds_to_leave_out(kind) > max(clock.left, 1):
                self.costs.notes.append(f"No time was left to measure {kind}s: raise budget.")
                continue
            share = _TIME_FOR[kind] / sum(_TIME_FOR[each] for each in kinds[at:])
            self.costs.counts[kind] = len(items[kind])
            yield from self._search(kind, items[kind], searching.part(share), overtime)
        uploads = self._shares.ms["uploads"].value
        for item in (*items.get("object", ()), *items.get("material", ())):
            if item.uploads * uploads > _WORTH_REPORTING * self._shares.total:
                self._scores[item] = self._scores.get(item, 0) + item.uploads * uploads
        finalists = self._finalists(clock)
        self.costs.of_item = yield from costs_of(
            subject, finalists, clock.left, self._shares, self.costs.notes.append
        )

    def _search(self, kind: Kind, items: list[Item], clock: Clock, overtime: Clock) -> Steps[None]:
        """Part first the group that promises most time for the partings that it still needs."""
        total = sum(each.suspicion for each in items) or 1
        weights = {x: (1 - _EVENNESS) * x.suspicion / total + _EVENNESS / len(items) for x in items}
        order, singles, parted = count(), list[float](), 0
        wanted = math.ceil((self._shares.gpu_noise / (_STEADY * self._shares.total)) ** 2)
        fewest = 1 if self._shares.gpu_ms > _LONG_MS else 2
        trials = range(fewest, min(max(wanted, fewest), _MAX_SEARCH_TRIALS))
        heaviest_first = sorted(items, key=lambda x: -weights[x])
        queue = [(-math.inf, next(order), math.inf, True, heaviest_first)]
        while queue:
            _, _, ms, stands_out, group = heapq.heappop(queue)
            if ms < self._bar(singles, kind):
                continue
            if len(group) < len(items):
                # Among very many that are alike, finding the costliest would tell nothing.
                if not stands_out and len(group) > _PARTS**2 and parted > _PARTS:
                    continue
                is_hot = ms > max([_WORTH_OVERTIME * self._shares.total, *singles])
                if clock.left <= 0 and not (is_hot and stands_out):
                    continue
                if overtime.left <= 0:
                    # The likeliest of the costliest group becomes a finalist.
                    self._scores[group[0]] = ms * weights[group[0]] / sum(weights[x] for x in group)
                    self.costs.notes.append(
                        f"The search among {kind}s ran out of time, and may have missed one: "
                        "raise budget."
                    )
                    return
            parts = {_without(each): each for each in _parted(group, weights)}
            samples = yield from self._subject.trials(
                [_CONTROL, *parts], trials, clock.seconds / 3, f"Leaving out {kind}s"
            )
            parted += 1
            saved = {}
            for experiment, part in parts.items():
                gpu, cpu = map(statistics.median, _savings(samples[_CONTROL], samples[experiment]))
                # Every draw costs the CPU about the same, which sets no group apart.
                cpu -= self._shares.ms["cpu"].value * (len(part) - 1) / len(items)
                saved[experiment] = gpu + max(cpu - 3 * self._shares.cpu_noise, 0)
                if kind == "object":
                    weight = sum(weights[each] for each in part)
                    shown = gpu if gpu > _ABOVE_NOISE * self._shares.gpu_noise else 0
                    self.costs.estimates |= {x: shown * weights[x] / weight for x in part}
            least = min(abs(ms) / len(parts[experiment]) for experiment, ms in saved.items())
            for experiment, ms in saved.items():
                if len(part := parts[experiment]) == 1:
                    self._scores[part[0]] = ms
                    singles.append(ms)
                else:
                    promise = abs(ms) / (1 + math.log(len(part), _PARTS))
                    stands_out = abs(ms) / len(part) >= _STANDS_OUT * least
                    heapq.heappush(queue, (-promise, next(order), abs(ms), stands_out, part))

    def _bar(self, singles: list[float], kind: Kind) -> float:
        """The least cost of a group that could still hold one of the costliest items."""
        best = heapq.nlargest(_FINALISTS[kind], singles)
        last = best[-1] if len(best) == _FINALISTS[kind] else 0
        shares = self._shares
        return max(_WORTH_PARTING * shares.gpu_ms, 2 * _WORTH_REPORTING * shares.total, last)

    def _finalists(self, clock: Clock) -> list[Item]:
        """The costliest of each kind, as many as there is time for, and the chief occluders."""
        least, scores = _WORTH_REPORTING * self._shares.total, self._scores
        ranked = []
        for kind, most in _FINALISTS.items():
            own = sorted((x for x in scores if x.kind == kind), key=lambda x: -scores[x])
            ranked += [(at, x) for at, x in enumerate(own[:most]) if scores[x] > least or not at]
            if kind == "object":
                ranked += [(at, x) for at, x in enumerate(own[:-3:-1]) if scores[x] < -4 * least]
        ranked.sort(key=lambda each: (each[0] > 0, -abs(scores[each[1]])))
        setting_up = self._subject.seconds_to_leave_out("object")
        room = clock.left / (_TRIALS.start * self._shares.total / 1000 + setting_up) - 1
        return [item for at, (rank, item) in enumerate(ranked) if not rank or at < room]


def costs_of(
    subject: Subject,
    items: list[Item],
    seconds: float,
    shares: Shares | None = None,
    note: Callable[[str], None] | None = None,
) -> Steps[dict[Item, Cost]]:
    """Measure what a frame saves without each item, and with `shares` add its part of uploads."""
    if not items:
        return {}
    experiments = {item: _without([item]) for item in items}

    def is_sure(samples: Samples) -> bool:
        means = [_saving(samples, each) for each in experiments.values()]
        return max(half for _, half in means) <= _PRECISE * max(abs(ms) for ms, _ in means)

    samples = yield from subject.trials(
        [_CONTROL, *experiments.values()], _TRIALS, seconds, "Measuring the costs", is_sure
    )
    frame_ms = mean_of(each.row["wall_ms"] for each in samples[_CONTROL])[0]
    if shares and note and not 1 / _DRIFT < frame_ms / shares.frame_ms < _DRIFT:
        note(
            f"The frame took {frame_ms:.3g} ms while the costs were measured: the GPU's clocks or "
            "the machine's load had changed."
        )
    savings = {each: _saving(samples, each) for each in experiments.values()}
    # A few trials can all meet other work by chance, so an occluder must show on fresh ones too.
    if suspects := [each for each, saving in savings.items() if _is_loss(*saving)]:
        again = yield from subject.trials([_CONTROL, *suspects], _RECHECK, 0, "Measuring the costs")
        savings |= {each: _saving(again, each) for each in suspects}
    objects, costs = {each for item, each in experiments.items() if item.kind == "object"}, {}
    for item, experiment in experiments.items():
        ms, half = savings[experiment]
        if item.uploads and shares:
            uploads = shares.ms["uploads"]
            ms += item.uploads * uploads.value
            half = math.hypot(half, item.uploads * ((uploads.high or 0) - uploads.value))
        is_occluder = _is_loss(ms, half)
        if item.kind == "object" or not is_occluder:
            repeats = item.kind == "material" and experiment in objects
            figure = measured(-ms if is_occluder else ms, half)
            costs[item] = Cost(item.kind, as_line(item.name), figure, is_occluder, repeats)
    return costs


def _is_loss(ms: float, half: float) -> bool:
    """The interval is doubled, since among a score of them one is below zero by chance."""
    return ms + 2 * half < 0


def _saving(samples: Samples, experiment: Experiment) -> tuple[float, float]:
    """The CPU's noise would drown a small cost on the GPU, so it counts only where it shows.

    For many objects it always counts, as it may be most of their cost.
    """
    gpu, cpu = _savings(samples[_CONTROL], samples[experiment])
    mean, half = mean_of(cpu)
    return mean_of(gpu + cpu * (mean > half or len(experiment.left_out) >= _MANY))


def _without(items: Sequence[Item]) -> Experiment:
    return Experiment(left_out=frozenset(member for item in items for member in item.members))


def _savings(whole: list[Sample], without: list[Sample]) -> tuple[np.ndarray, np.ndarray]:
    """What each trial saved on the GPU, and on the CPU."""
    # Uploads may go on without an object, so they are parted among objects in another way.
    sides = [[(x.gpu_ms, x.cpu_ms - x.upload_ms) for x in side] for side in (whole, without)]
    times = np.array(sides)
    gpu, cpu = (times[0] - times[1]).T
    return gpu, cpu


def _parted(group: list[Item], weights: dict[Item, float]) -> list[list[Item]]:
    """Cut a group, heaviest first, into parts of about equal weight. A prime suspect is alone."""
    if len(group) <= _PARTS + 1:
        return [[item] for item in group]
    sums, parts, start = np.cumsum([weights[item] for item in group]), [], 0
    for left in range(_PARTS, 1, -1):
        before = sums[start - 1] if start else 0
        end = int(np.searchsorted(sums, before + (sums[-1] - before) / left, "right"))
        end = min(max(end, start + 1), len(group) - left + 1)
        parts.append(group[start:end])
        start = end
    return [*parts, group[start:]]
