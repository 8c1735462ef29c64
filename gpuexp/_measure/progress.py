"""A progress bar, for a notebook or a terminal, that only work of some length ever shows."""

import contextlib
from collections.abc import Callable, Iterator

Report = Callable[[float, str], None]  # The share that is done, and what is going on.


@contextlib.contextmanager
def progress_bar(shown: bool) -> Iterator[Report]:
    if not shown:
        yield lambda share, status: None
        return
    from tqdm.auto import tqdm  # In a notebook this loads widgets, so not with the package.

    layout = "{percentage:3.0f}%|{bar}| {elapsed} {desc}"
    with tqdm(
        total=1, bar_format=layout, delay=1, mininterval=0.25, miniters=0, leave=False
    ) as bar:

        def report(share: float, status: str) -> None:
            bar.set_description_str(status, refresh=False)
            bar.update(share - bar.n)

        yield report
