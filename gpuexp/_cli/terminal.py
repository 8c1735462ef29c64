"""What a command gives back: text, and an exit status."""

import os
import sys
from enum import IntEnum


class Status(IntEnum):
    OK = 0
    FOUND_FAULT = 1  # A regression, a search with no winner, or timestamps that are wrong.
    ERROR = 2  # As argparse's own.
    INTERRUPTED = 130


def say(*lines: object) -> None:
    """A reader that leaves early, such as `head`, costs neither the files nor the status."""
    try:
        print(*lines, sep="\n", flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
