"""Compare two files' times, pictures and counters; exit with 1 on a regression. Needs no GPU."""

import argparse
from collections import defaultdict
from typing import Any, NamedTuple

from .._errors import ArgumentError, check_choice, check_count, check_number
from .._report import presentation
from .._report.diff import CHANGED, COUNTERS, OUTPUTS, PICTURES, TIME, UNKNOWN, not_counted
from .._report.results import Results
from .._report.text import wording
from .terminal import Status, say

_INCONCLUSIVE = "inconclusive"
_WEAKER = (
    "Separate runs are weaker evidence than interleaved ones: the intervals know nothing of what "
    "else changed on the machine between the two. To be sure, measure both as arms of one run."
)


class _Row(NamedTuple):
    label: str
    subject: str
    verdict: str
    detail: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("old", metavar="OLD", help="a .gpuexp file")
    add("new", metavar="NEW", help="a later one, of the same scene, size and adapter")
    add("--metric", help="a time column or a pass (default: the one that NEW watched)")
    add(
        "--margin",
        type=float,
        default=0.1,
        metavar="SHARE",
        help="how much slower is a regression (default: 0.1, which is 10%%)",
    )
    add(
        "--relative",
        action="store_true",
        help="compare each arm's speed-up over its own baseline, which a busy machine changes less",
    )
    add(
        "--fail-on",
        action="append",
        default=[],
        metavar="WHAT",
        help="also exit with 1 if these have changed: pictures, counters, or single counters, as "
        "in pictures,triangles; or, with inconclusive, if an arm's times could not tell",
    )
    add(
        "--picture-tolerance",
        type=int,
        metavar="LEVELS",
        help="of 255, by which the mean of a part of a picture may change (default: no pixel may)",
    )


def execute(arguments: argparse.Namespace) -> Status:
    margin = check_number("--margin (0.1 is 10%)", arguments.margin, 0, 0.5)
    fail_on = {
        check_choice("--fail-on", name.strip(), (PICTURES, "counters", *COUNTERS, _INCONCLUSIVE))
        for names in arguments.fail_on
        for name in names.split(",")
    }
    if (tolerance := arguments.picture_tolerance) is not None:
        check_count("--picture-tolerance", tolerance, 0, 255)
    old, new = Results.load(arguments.old), Results.load(arguments.new)
    view = presentation.view(new._runs, arguments.metric)
    table = new.diff(
        old, view.metric, margin=margin, relative=arguments.relative, picture_tolerance=tolerance
    )
    rows: list[Any] = list(table.itertuples())
    found = [row for row in rows if row.subject == TIME]
    findings = [_Row(row.label, row.subject, row.verdict, row.detail) for row in rows]
    findings = [each for each in findings if each.subject != TIME]
    listed = {(each.label, each.subject) for each in findings}
    findings += [
        _Row(label, name, UNKNOWN, not_counted(name))
        for label in table["label"].unique()
        for name in COUNTERS
        if name in fail_on and (label, name) not in listed
    ]
    changed, unknown = _failures(findings, fail_on)

    unit = "speed-up" if arguments.relative else "ms"
    headings = ["arm", f"old {unit}", f"new {unit}", "new is", "95% interval", "verdict"]
    cells = [
        [
            each.label,
            wording.number(each.old),
            wording.number(each.new),
            wording.speedup(each) + " as fast",
            wording.interval(each),
            each.verdict,
        ]
        for each in found
    ]
    slower = [each.label for each in found if each.verdict == "slower"]
    unsure = [each.label for each in found if each.verdict == _INCONCLUSIVE]
    beyond = f"beyond the margin of {margin * 100:g}%"
    outcome = [f"Regression {beyond}: {', '.join(slower)}."] if slower else []
    if unsure:
        outcome.append(
            f"The times could not tell whether there is a regression {beyond}, as the trials are "
            f"too few or too noisy: {', '.join(unsure)}."
        )
    elif not slower:
        outcome.append(f"No regression found {beyond}, in {wording.measured(view)}.")
    if changed:
        outcome.append(f"Failed, as these have changed: {', '.join(changed)}.")
    say(
        wording.page(
            f"{wording.capital(wording.measured(view))} · {wording.setting(view)}",
            wording.aligned(headings, cells),
            outcome,
            _sentences(findings),
            [_WEAKER, *table.attrs["remarks"], *wording.cautions(view), *wording.footnotes(view)],
        )
    )
    if slower or changed or (unsure and _INCONCLUSIVE in fail_on):
        return Status.FOUND_FAULT
    if unknown:
        raise ArgumentError(f"--fail-on names what could not be compared: {', '.join(unknown)}")
    return Status.OK


def _failures(findings: list[_Row], fail_on: set[str]) -> tuple[list[str], list[str]]:
    """Return those of `fail_on` that have changed, and those that could not be compared."""
    found = {
        (PICTURES if each.subject == OUTPUTS else each.subject, each.verdict) for each in findings
    }
    counted = {subject for subject, verdict in found if verdict != UNKNOWN} - {PICTURES}
    # A counter that only one version of gpuexp has does not stand in the way of the others.
    named = fail_on | (counted if "counters" in fail_on else set())
    changed, unknown = (
        {name for name in named if (name, each) in found} for each in (CHANGED, UNKNOWN)
    )
    if "counters" in fail_on and not counted:
        unknown.add("counters")
    return sorted(changed), sorted(unknown)


def _sentences(findings: list[_Row]) -> list[str]:
    """What has changed comes first. Arms of which the same is true share a sentence."""
    lines = []
    counters: dict[str, list[str]] = defaultdict(list)
    same: dict[str, dict[str, None]] = defaultdict(dict)
    for label, subject, verdict, detail in findings:
        if verdict == UNKNOWN:
            what = "Counters" if subject in COUNTERS else subject.title()
            same[f"{what} could not be compared, as {detail}"][label] = None
        elif subject in COUNTERS:
            counters[label] += [detail] if verdict == CHANGED else []
        elif verdict == CHANGED:
            lines.append(f"The {subject.removesuffix('s')} of {label} has changed {detail}.")
        else:
            same[f"{subject.title()} are {detail}"][label] = None
    for label, details in counters.items():
        if details:
            lines.append(f"The counters of {label} have changed: {'; '.join(details)}.")
        else:
            same["Counters are unchanged"][label] = None
    return lines + [f"{text}: {', '.join(labels)}." for text, labels in same.items()]
