"""The `gpuexp` command: its subcommands, and how errors and warnings reach the terminal."""

import argparse
import io
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version

from .._errors import Error
from . import diff, info, lab, profile, report, run, tune
from .terminal import Status

_RUN_SCRIPTS = ("profile",)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="gpuexp",
        description="Find out whether a rendering optimisation is worth it.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"gpuexp {version('gpuexp')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (info, profile, run, tune, report, diff, lab):
        about = module.__doc__ or ""
        command = commands.add_parser(
            module.__name__.rpartition(".")[2], help=about, description=about, allow_abbrev=False
        )
        module.add_arguments(command)
        command.set_defaults(execute=module.execute)
    words = sys.argv[1:] if argv is None else argv
    arguments = _parse(parser, list(words) or ["--help"])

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
