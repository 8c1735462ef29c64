"""The menu of views, and the controls for the layer, mip, channel and range of what it shows."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from .._engine.graph.frame import Frame
from .._engine.graph.texture import Texture, TextureView
from .._engine.ir.names import listed
from .._errors import ArgumentError, check_choice, check_count
from .kernel import Action
from .offers import ATLAS, BUILT_IN, PICTURE, TEXTURE, Display
from .painter import Drawn
from .panel import Panel, show
from .textures import CHANNELS, Reading


class ViewMenu:
    """`display` is what has been chosen. `reading` is the texture on show, if there is one."""

    def __init__(self, panel: Panel, display: Display) -> None:
        self._panel, self.display = panel, display
        self.reading: Reading | None = None
        self._views: list[str] = []
        self._writer: int | None = None  # the thread that is setting the controls
        self._shown = ""

    def wire(self, post: Callable[[Action], None]) -> None:
        def changed(field: str, change: Any) -> None:
            if self._writer != threading.get_ident():
                post(partial(self._choose, field, change.new))

        panel = self._panel
        fields = {"name": panel.view, "layer": panel.layer, "mip": panel.mip}
        for field, widget in (fields | {"channel": panel.channel, "range": panel.range}).items():
            widget.observe(partial(changed, field), "value")

    def offer(self, views: Sequence[str]) -> None:
        """The views that need no texture."""
        self._views = list(views)
        if not self.display.texture and self.display.name not in views:
            self.display = Display()

    def check(self, drawn: Drawn, frame: Frame) -> None:
        """Which textures there are is known only once the first frame is built."""
        name, textures = self.display.texture, drawn.arms[-1].contents.textures
        if not name:
            return
        if entry := textures.get(name):
            target, mip = entry.target, self.display.mip
            check_count(f"the mip of {name!r}", mip, 0, target.mips - 1)
            check_count(f"the layer of {name!r}", self.display.layer, 0, target.extent(mip)[2] - 1)
            return
        why = ""
        if isinstance(found := frame.resources.get(name), Texture):
            why = ", which is not made, as no pass that runs uses it"
        elif found:
            why = f", which is a buffer: Renderer.read({name!r}) gives it"
        own = listed(TEXTURE * (each in BUILT_IN) + each for each in textures)
        raise ArgumentError(
            f"view must be one of {listed(self._views)}, or a texture of the frame with the "
            f"techniques that are on: {own}; got {name!r}{why}"
        )

    def follow(self, drawn: Drawn) -> None:
        fitted = drawn.arms[-1].fitted
        self.reading = fitted.texels.reading(drawn.has_memory) if fitted else None

    def write(self, drawn: Drawn) -> None:
        """Fit the controls to a frame. What that does to them is no choice of the user's."""
        self._writer = threading.get_ident()
        try:
            self._write_menu(drawn)
            view = replace(drawn.request.view, costs=None)
            if view == self.display or drawn.request.mode == "difference":
                self._write_parts(drawn)
        finally:
            self._writer = None

    def _choose(self, field: str, value: Any) -> None:
        if field != "name":
            changes: dict[str, Any] = {field: None if value == -1 else value}
            self.display = replace(self.display, **changes)
        elif value != self.display.name:
            self.display, self._shown = Display(value), ""

    def _write_menu(self, drawn: Drawn) -> None:
        textures, chosen = drawn.arms[-1].contents.textures, self.display.texture
        users = [name for name, each in textures.items() if each.is_users]
        # One whose technique is off stays for as long as it is chosen, to be there when that is on.
        users += [chosen] if chosen and chosen not in textures else []
        others = [name for name in textures if name not in users]
        options = [(PICTURE.capitalize(), PICTURE)]
        options += [(f"Texture: {name}", TEXTURE + name) for name in users]
        options += [(each.capitalize(), each) for each in self._views if each != PICTURE]
        options += [(f"Texture: {name}", TEXTURE + name) for name in others]
        _set_options(self._panel.view, options, self.display.name)

    def _write_parts(self, drawn: Drawn) -> None:
        panel, view, arm = self._panel, drawn.request.view, drawn.arms[-1]
        layers, mips, channels = len(arm.layers) if view.name == ATLAS else 0, 0, 0
        is_new, self._shown, word = self._shown != view.name, view.name, "layer"
        if texels := arm.fitted and arm.fitted.texels:
            target, channels = texels.entry.target, texels.channels
            layers, mips = target.extent(texels.mip)[2], target.mips
            word = texels.entry.layer_word
            options = [(CHANNELS[: min(channels, 3)].upper(), -1)]
            options += [(name.upper(), index) for index, name in enumerate(CHANNELS[:channels])]
            channel = view.channel if view.channel in range(channels) else -1
            _set_options(panel.channel, options, channel)
            if is_new:
                panel.channel.value, panel.range.value = channel, view.range
        panel.layer.description = word
        for slider, count, value in (
            (panel.layer, layers, view.layer),
            (panel.mip, mips, view.mip),
        ):
            # The browser's own value is left alone while it may be ahead of the frame's.
            if count and (is_new or slider.max != count - 1):
                slider.max = count - 1
                slider.value = value
            show(slider, count > 1)
        show(panel.channel, channels > 1)
        show(panel.range, bool(texels))


def _set_options(menu: Any, options: list[tuple[str, Any]], value: object) -> None:
    if list(menu.options) != options:
        with menu.hold_sync():
            menu.options = options
            menu.value = value


def asked_for(view: object, views: Sequence[str]) -> Display:
    if isinstance(view, TextureView):
        return Display(TEXTURE + view.texture.name, view.layer or 0, view.mip or 0)
    if isinstance(view, Texture):
        return Display(TEXTURE + view.name)
    if isinstance(view, str) and view.removeprefix(TEXTURE) and view not in BUILT_IN:
        return Display(TEXTURE + view.removeprefix(TEXTURE))
    return Display(check_choice("view", view, views))  # type: ignore[arg-type]
