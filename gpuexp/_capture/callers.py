"""Finds who called wgpu: the name of a pass with no label, and the user's line."""

import sys
from collections import Counter
from collections.abc import Hashable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import PurePath
from types import FrameType
from typing import Any

from .._errors import is_users

MAX_NUMBERED = 16  # passes of one name that are told apart; the rest share a name
_MAX_DEPTH = 12  # from a library's wgpu call up to the method that says what it is for
_PLUMBING = ("gpuexp._capture.", "wgpu.backends.", "wgpu._")
_LIBRARIES = ("wgpu", "rendercanvas", "pygfx", "fastplotlib")  # wherever they are installed
_ENGINE = "pygfx.renderers.wgpu.engine."
_BY_MODULE = {
    f"{_ENGINE}mipmapsutil": "mipmaps",
    "rendercanvas.contexts.wgpucontext": "canvas readback",
    "rendercanvas.contexts._fullscreen": "canvas bitmap",
    "wgpu.utils.imgui.imgui_renderer": "imgui",
}


def caller() -> FrameType:
    """Return the frame that called wgpu, from within a layer."""
    frame = sys._getframe(1)
    while frame.f_back and module_of(frame).startswith(_PLUMBING):
        frame = frame.f_back
    return frame


@lru_cache(4096)
def as_line(text: str) -> str:
    """Replace the control codes that a label may hold, which would break a table."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def outwards(frame: FrameType | None) -> Iterator[FrameType]:
    """Yield a frame and its callers, as far as the start of the program's own frame."""
    while frame and module_of(frame) != "gpuexp._capture.program":
        yield frame
        frame = frame.f_back


def users_line(frame: FrameType) -> str:
    """Return `file:line` of the nearest call in the user's code, or else of `frame` itself."""
    if found := next(filter(is_users_file, outwards(frame)), None):
        return f"{_file_of(found)}:{found.f_lineno}"
    return f"{_file_of(frame)}:{frame.f_lineno} of {module_of(frame).partition('.')[0]}"


_users_code: dict[str, bool] = {}


def is_users_file(frame: FrameType) -> bool:
    """`is_users`, remembered by file, as it is asked for every draw."""
    path = frame.f_code.co_filename
    if path not in _users_code:
        _users_code[path] = is_users(frame) and module_of(frame).split(".")[0] not in _LIBRARIES
    return _users_code[path]


def _file_of(frame: FrameType) -> str:
    return _short_name(frame.f_code.co_filename, frame.f_code.co_name)


@lru_cache(4096)
def _short_name(filename: str, function: str) -> str:
    path = PurePath(filename)
    # A notebook's cell is compiled as a temporary file with a number for a name.
    if path.parent.name.startswith("ipykernel_") or path.name.startswith("<ipython-input"):
        return "cell" if function.startswith("<") else f"cell of {function}()"
    return as_line(path.name)


class PassNames:
    """Names a program's passes alike in every frame, and in every run of the program.

    A name has no line number, so it outlives edits. Passes that would share one are numbered as
    they are first seen, and keep their numbers in frames that skip some of them.
    """

    def __init__(self) -> None:
        self._numbers: dict[str, dict[Hashable, int]] = {}
        self._visits = Counter[Hashable]()

    def start_frame(self) -> None:
        self._visits.clear()

    def of_pass(self, frame: FrameType) -> str:
        known = _library_name(frame)
        name, key = known or (_function_name(frame), None)
        if key is None:
            # A helper begins several passes from one line, for callers on different lines.
            parent = frame.f_back
            is_helper = not known and parent and parent.f_globals is frame.f_globals
            site = name, frame.f_code, frame.f_lineno, is_helper and parent and parent.f_lineno
            self._visits[site] += 1
            key = site, self._visits[site]
        numbers = self._numbers.setdefault(name, {})
        if key not in numbers and len(numbers) >= MAX_NUMBERED:
            return f"{name} #{MAX_NUMBERED + 1}+"
        number = numbers.setdefault(key, len(numbers) + 1)
        return name if number == 1 else f"{name} #{number}"

    def of_copies(self, frame: FrameType) -> str:
        return _BY_MODULE.get(module_of(frame), "copies")


def _function_name(frame: FrameType) -> str:
    """The innermost function that has a name, with its class."""
    parts = frame.f_code.co_qualname.split(".")
    while parts and parts[-1].startswith("<"):
        parts.pop()
    name = ".".join(parts).rpartition("<locals>.")[2]
    return name or (
        "pass" if _file_of(frame).startswith("cell") else PurePath(_file_of(frame)).stem
    )


def _library_name(frame: FrameType) -> tuple[str, Hashable] | None:
    """Name a pass of pygfx by what it is for, with what tells it from others of that name."""
    module = module_of(frame)
    if module in _BY_MODULE:
        return _BY_MODULE[module], ()
    if module == "pygfx.utils.compute":
        shader = frame.f_locals["self"]
        return str(shader._label or shader._entry_point or "compute"), ()
    if not module.startswith("pygfx."):
        return None
    if shadows := _locals_of(frame, "render_shadow_maps"):
        light = shadows["light"]
        return f"shadows/{light.name or type(light).__name__}", shadows["lights"].index(light)
    if flush := _locals_of(frame, "WgpuRenderer.flush"):
        renderer = flush["self"]
        if frame.f_locals.get("self") is renderer._output_pass:
            return "output", ()
        effect = flush["step"]
        return f"effects/{type(effect).__name__}", renderer._effect_passes.index(effect)
    if recording := _locals_of(frame, "WgpuRenderer._render_recording"):
        kind = recording.get("pass_type", "compute")
        if module == f"{_ENGINE}blender":
            kind = "weighted resolve"
        return f"{_subplot_of(frame)}{kind}", None
    return None


def _locals_of(frame: FrameType, function: str) -> dict[str, Any] | None:
    for each in islice(outwards(frame), _MAX_DEPTH):
        if each.f_code.co_qualname == function:
            return each.f_locals
    return None


def _subplot_of(frame: FrameType) -> str:
    """fastplotlib renders a scene for each subplot, and two of its own around them."""
    for each in islice(outwards(frame), _MAX_DEPTH):
        if each.f_code.co_qualname == "Figure._render":
            subplot = each.f_locals.get("subplot")
            if subplot is None or not _locals_of(frame, "PlotArea._render"):
                return "figure/"
            index = list(each.f_locals["self"]._subplots.ravel()).index(subplot)
            return f"subplot {subplot.name or index}/"
    return "scene/"
