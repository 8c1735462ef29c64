"""Print saved results, and write a report, a chart, a table or a trace. Needs no GPU."""

import argparse
import os

from .._data.files import check_path
from .._errors import ArgumentError
from .._report import export, presentation
from .._report.results import Results
from .terminal import Status, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="one .gpuexp file, or several to show together")
    add(
        "--out",
        metavar="PATH",
        help=f"a file ending in {', '.join(export.EXTENSIONS)}, or a folder for the report and "
        "every chart (default: the first file's name with .html, in this folder)",
    )
    add("--kind", help=f"the chart ({', '.join(presentation.KINDS)}), or the table of a .csv")
    add("--metric", help="a time column or a pass (default: the one that the run watched)")


def execute(arguments: argparse.Namespace) -> Status:
    results = Results.load(arguments.files)
    name = check_path(arguments.files[0]).stem
    out = check_path(f"{name}.html" if arguments.out is None else arguments.out)
    # A counter is no time, so the table shows its own.
    metric = None if arguments.kind == "counters" else arguments.metric
    say(presentation.as_text(results._runs, metric), "")
    if out.suffix and not os.path.isdir(out):  # noqa: PTH112 (is_dir raises for a long name)
        options = {} if arguments.metric is None else {"metric": arguments.metric}
        results.export(out, arguments.kind, **options)
        written = [out]
    elif arguments.kind:
        raise ArgumentError("--kind needs --out to be a chart or a table, as in chart.png")
    else:
        written = export.export_folder(results._runs, out, name, metric)
    for path in written:
        say(f"Wrote {path}")
    return Status.OK
