"""What stays of a viewport in a notebook that is saved, exported or run with no browser.

A widget leaves nothing there, so a picture and a table follow it as outputs of their own. The
viewport's style sheet hides those two for as long as the live picture shows.
"""

from typing import Any

from IPython.display import display

from .pixels import Pixels, as_png

_WIDEST = 960


class Stills:
    def __init__(self) -> None:
        self._shown: list[list[Any]] = []

    def show(self, pixels: Pixels, html: str, text: str) -> None:
        bundles = _bundles(pixels, html, text)
        self._shown.append([display(each, raw=True, display_id=True) for each in bundles])

    def update(self, pixels: Pixels, html: str, text: str) -> None:
        bundles = _bundles(pixels, html, text) if self._shown else []
        for handles in self._shown:
            for handle, bundle in zip(handles, bundles, strict=True):
                handle.update(bundle, raw=True)


def _bundles(pixels: Pixels, html: str, text: str) -> list[dict[str, Any]]:
    return [
        {"image/png": as_png(pixels, widest=_WIDEST), "text/plain": "A still of the viewport"},
        {"text/html": html, "text/plain": text},
    ]
