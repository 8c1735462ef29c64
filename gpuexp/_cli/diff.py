"""Compare two results files, and exit with 1 if an arm has become slower. Needs no GPU."""

import argparse

from .._errors import check_number
from .._results import presentation, storage
from .._results.changes import changes
from .._results.charts import wording
from .terminal import Status, say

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


def execute(arguments: argparse.Namespace) -> Status:
    margin = check_number("--margin (0.1 is 10%)", arguments.margin, 0, 0.5)
    old, new = storage.read(arguments.old), storage.read(arguments.new)
    view = presentation.view(new, arguments.metric)
    found, remarks = changes(old, new, view.metric, margin, relative=arguments.relative)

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
    unsure = [each.label for each in found if each.verdict == "inconclusive"]
    beyond = f"beyond the margin of {margin * 100:g}%"
    outcome = [
        f"Regression {beyond}: {', '.join(slower)}." if slower else f"No regression found {beyond}."
    ]
    if unsure:
        outcome.append(f"Too few or too noisy trials to tell: {', '.join(unsure)}.")
    say(
        wording.page(
            f"{wording.capital(wording.metric_name(view.metric))} · {wording.setting(view)}",
            wording.aligned(headings, cells),
            outcome,
            [_WEAKER, *remarks, *wording.cautions(view), *wording.footnotes(view)],
        )
    )
    return Status.FOUND_FAULT if slower else Status.OK
