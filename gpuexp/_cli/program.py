"""The `gpuexp` command: its subcommands, and how errors and warnings reach the terminal."""

import argparse
import io
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from .._errors import Error
from .terminal import Status

# Each is a module here, which is imported only when its command is given.
_COMMANDS = {
    "info": "list the adapters, and test the chosen one's timestamps",
    "diagnose": "find out why a model or a script is slow, and what makes it faster",
    "profile": "say where the frame's time goes in a pygfx, fastplotlib or wgpu-py script",
    "run": "measure a built-in experiment, a model file, or the scene and arms of a script",
    "tune": "search for a technique's fastest settings that still look right",
    "report": "print saved results, and write a report, a chart, a table or a trace",
    "diff": "compare two files of results, and exit with 1 on a regression",
    "lab": "copy the notebooks, examples and results to a folder, and open JupyterLab",
}
_RUN_SCRIPTS = ("diagnose", "profile")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="gpuexp",
        description="Find out whether a rendering optimisation is worth it.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"gpuexp {version('gpuexp')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    given = next((word for word in words if word in _COMMANDS), None)
    for name, about in _COMMANDS.items():
        command = commands.add_parser(name, help=about, allow_abbrev=False)
        if name == given:
            module = import_module(f".{name}", __package__)
            command.description = module.__doc__
            module.add_arguments(command)
            command.set_defaults(execute=module.execute)
    arguments = _parse(parser, words)

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A pipe on Windows cannot take every name.
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: _complain(f"warning: {message}")
        try:
            return int(arguments.execute(arguments))
        except Error as error:
            _complain(f"error: {error}")
            return Status.ERROR
        except KeyboardInterrupt:
            _complain("interrupted")
            return Status.INTERRUPTED


def _parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """A command that runs a script hands it the words that it does not know, and all after --."""
    if words[0] not in _RUN_SCRIPTS:
        return parser.parse_args(words)
    end = words.index("--") if "--" in words else len(words)
    arguments, unknown = parser.parse_known_args(words[:end])
    arguments.script_arguments = unknown + words[end + 1 :]
    return arguments


def _complain(text: str) -> None:
    print(f"gpuexp: {text}", file=sys.stderr)
