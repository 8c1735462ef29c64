"""A progress bar, for a notebook or a terminal, that only work of some length ever shows."""

import contextlib
import sys
from collections.abc import Callable, Iterator

Report = Callable[[float, str], None]  # The share that is done, and what is going on.

_DELAY_SECONDS = 1.0


@contextlib.contextmanager
def progress_bar(shown: bool) -> Iterator[Report]:
    """Text in a notebook too: a closed widget leaves an error behind in the saved notebook."""
    from tqdm import tqdm

    with tqdm(
        total=1,
        bar_format="{percentage:3.0f}%|{bar:30}| {elapsed} {desc}",
        file=sys.stdout if "ipykernel" in sys.modules else sys.stderr,  # Jupyter paints stderr red.
        disable=not shown,
        delay=_DELAY_SECONDS,
        mininterval=0.25,
        miniters=0,
        leave=False,
    ) as bar:

        def report(share: float, status: str) -> None:
            bar.set_description_str(status, refresh=False)
            bar.update(share - bar.n)

        yield report
