"""Exit statuses."""

from enum import IntEnum


class Status(IntEnum):
    OK = 0
    FOUND_FAULT = 1  # A regression, or timestamps that disagree with the wall clock.
    ERROR = 2  # As argparse's own.
    INTERRUPTED = 130
