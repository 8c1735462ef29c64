"""What stays of a viewport in a notebook that is saved, exported or run with no browser.

A widget leaves nothing there, so a picture and a table follow it as outputs of their own. The
canvas's script finds those two, and its style sheet hides them while the live picture shows.

Only the page that ran the cell can update them: one that was reloaded ignores the updates, and
tells nobody. So each update has a CSS class of its own, and a rule shows a warning in any page that
has these stills but not the latest.
"""

import secrets
from collections.abc import Callable
from typing import Any

from IPython.display import display

from . import readout
from .panel import Panel
from .pixels import Pixels, as_png

_WIDEST = 1280


class Stills:
    """`name()` gives an expression for the viewport, if the notebook has one."""

    def __init__(self, panel: Panel, name: Callable[[], str | None]) -> None:
        self._panel, self._name = panel, name
        self._shown: list[list[Any]] = []
        self._class, self._updates = f"gx-still-{secrets.token_hex(4)}", 0
        panel.unsaved.add_class(f"{self._class}-warning")

    def show(self, pixels: Pixels, html: str, text: str) -> None:
        bundles = _bundles(pixels, self._stamped(html), text)
        self._shown.append([display(each, raw=True, display_id=True) for each in bundles])

    def update(self, pixels: Pixels, html: str, text: str) -> None:
        if not self._shown:
            return
        self._updates += 1
        bundles = _bundles(pixels, self._stamped(html), text)
        for handles in self._shown:
            for handle, bundle in zip(handles, bundles, strict=True):
                handle.update(bundle, raw=True)
        self._panel.unsaved.value = readout.unsaved(self._name())
        self._panel.unsaved_rule.value = (
            f"<style>body:has(.{self._class}):not(:has(.{self._class}-{self._updates})) "
            f".gx-viewport .{self._class}-warning {{ display: flex }}</style>"
        )

    def _stamped(self, html: str) -> str:
        return f'<div class="gx-still {self._class} {self._class}-{self._updates}">{html}</div>'


def _bundles(pixels: Pixels, html: str, text: str) -> list[dict[str, Any]]:
    return [
        {"image/png": as_png(pixels, widest=_WIDEST), "text/plain": "A still of the viewport"},
        {"text/html": html, "text/plain": text},
    ]
