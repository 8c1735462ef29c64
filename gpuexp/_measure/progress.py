"""A progress bar, for a notebook or a terminal, that only work of some length ever shows."""

import contextlib
import os
import sys
from collections.abc import Callable, Generator, Iterator
from typing import TextIO, TypeVar

T = TypeVar("T")
# Yields the share that is done and what it is about to do, and returns its result.
Steps = Generator[tuple[float, str], None, T]
Report = Callable[[float, str], None]  # The share that is done, and what is going on.

_DELAY_SECONDS = 1.0


@contextlib.contextmanager
def progress_bar(shown: bool) -> Iterator[Report]:
    """Text in a notebook too: a closed widget leaves an error behind in the saved notebook."""
    if not shown or not (screen := _screen()):
        yield lambda share, status: None
        return
    from tqdm import tqdm

    with tqdm(
        total=1,
        bar_format="{percentage:3.0f}%|{bar:30}| {elapsed} {desc}",
        file=screen,
        disable=False,
        delay=_DELAY_SECONDS,
        mininterval=0.25,
        miniters=0,
        leave=False,
    ) as bar:

        def report(share: float, status: str) -> None:
            bar.set_description_str(status, refresh=False)
            bar.update(share - bar.n)

        yield report


def _screen() -> TextIO | None:
    """Where a line can be drawn over. In a file or a log, each drawing would be a line more."""
    if _is_set("TQDM_DISABLE"):
        return None
    if any(kind.__module__.startswith("ipykernel.") for kind in type(sys.stdout).__mro__):
        return sys.stdout  # Jupyter paints stderr red.
    # Some CI services record a terminal as their log.
    is_log = _is_set("CI") or os.environ.get("TERM") == "dumb"
    return sys.stderr if sys.stderr and sys.stderr.isatty() and not is_log else None


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() not in ("", "0", "false")
