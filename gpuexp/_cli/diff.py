"""Compare two files' times, pictures and counters; exit with 1 on a regression. Needs no GPU."""

import argparse
from collections import defaultdict

from .._data import storage
from .._errors import ArgumentError, check_choice, check_count, check_number
from .._report import presentation
from .._report.changes import changes, matches
from .._report.output_changes import COUNTERS, PICTURES, Finding, counter_changes, picture_change
from .._report.text import wording
from .terminal import Status, say

_INCONCLUSIVE = "inconclusive"
_WEAKER = (
    "Separate runs are weaker evidence than interleaved ones: the intervals know nothing of what "
    "else changed on the machine between the two. To be sure, measure both as arms of one run."
)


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
    old, new = storage.read(arguments.old), storage.read(arguments.new)
    view = presentation.view(new, arguments.metric)
    found, remarks = changes(old, new, view.metric, margin, relative=arguments.relative)
    findings = [
        (each.label, finding)
        for each in matches(old, new, view.metric)
        for finding in (
            picture_change(each.old, each.new, each.arm, tolerance),
            *counter_changes(each.old, each.new, each.arm, fail_on),
        )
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
            [_WEAKER, *remarks, *wording.cautions(view), *wording.footnotes(view)],
        )
    )
    if slower or changed or (unsure and _INCONCLUSIVE in fail_on):
        return Status.FOUND_FAULT
    if unknown:
        raise ArgumentError(f"--fail-on names what could not be compared: {', '.join(unknown)}")
    return Status.OK


def _failures(
    findings: list[tuple[str, Finding]], fail_on: set[str]
) -> tuple[list[str], list[str]]:
    """Of what `fail_on` names, what has changed, and what could not be compared."""
    counted = {each.subject for _, each in findings if each.changed is not None} - {PICTURES}
    # A counter that only one version of gpuexp has does not stand in the way of the others.
    named = fail_on | (counted if "counters" in fail_on else set())
    changed, unknown = (
        {each.subject for _, each in findings if each.subject in named and each.changed is state}
        for state in (True, None)
    )
    if "counters" in fail_on and not counted:
        unknown.add("counters")
    return sorted(changed), sorted(unknown)


def _sentences(findings: list[tuple[str, Finding]]) -> list[str]:
    """What has changed comes first. Arms of which the same is true share a sentence."""
    lines = []
    counters: dict[str, list[str]] = defaultdict(list)
    same: dict[str, dict[str, None]] = defaultdict(dict)
    for label, each in findings:
        if each.changed is None:
            what = f"{each.noun.title()}s" if each.subject == PICTURES else "Counters"
            same[f"{what} could not be compared, as {each.detail}"][label] = None
        elif each.subject != PICTURES:
            counters[label] += [each.detail] if each.changed else []
        elif each.changed:
            lines.append(f"The {each.noun} of {label} has changed {each.detail}.")
        else:
            same[f"{each.noun.title()}s are {each.detail}"][label] = None
    for label, details in counters.items():
        if details:
            lines.append(f"The counters of {label} have changed: {'; '.join(details)}.")
        else:
            same["Counters are unchanged"][label] = None
    return lines + [f"{text}: {', '.join(labels)}." for text, labels in same.items()]
