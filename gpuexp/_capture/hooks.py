"""Routes a program's calls into wgpu through layers, which watch or change them.

A layer is an object whose methods are marked with `intercepts`. Each takes `call`, which goes on to
the next layer and at last to wgpu, and then the arguments of the program's own call:

    class OnePixel(Layer):
        @intercepts("encoder.begin_render_pass")
        def begin(self, call, encoder, **descriptor):
            render_pass = call(encoder, **descriptor)
            render_pass.set_scissor_rect(0, 0, 1, 1)
            return render_pass

    with intercepting(OnePixel()):
        draw()

A layer skips a call by not passing it on. The last layer added meets a call first, so those that
time and count see what an experiment has left of a frame. A method is wrapped only while a layer
wants it, which is why a timed frame pays nothing for each draw.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial, update_wrapper
from pkgutil import resolve_name
from typing import Any, TypeVar

from .._engine.gpu.compat import NATIVE_CLASSES, PRIVATE_METHODS

Call = Callable[..., Any]
F = TypeVar("F", bound=Call)


class Layer:
    """Base class of objects that intercept calls."""


def intercepts(*names: str, named: bool = False) -> Callable[[F], F]:
    """Mark a layer's method as the handler of some calls.

    A name is `kind.method` for wgpu, as in `"render.draw"`. For another library it is
    `module:Class.method` or `module:function`, and is left alone if that module is not loaded.
    With `named`, the handler gets the method's name ahead of `call`.
    """

    def mark(handler: F) -> F:
        handler.__dict__["intercepts"] = names, named
        return handler

    return mark


class _Route:
    """One method, and the wrapper that stands in for it while any layer wants it."""

    def __init__(self, name: str) -> None:
        path, self.method = _split(name)
        is_wgpu = path in NATIVE_CLASSES
        self._owner = NATIVE_CLASSES[path] if is_wgpu else resolve_name(path)
        self._attribute = PRIVATE_METHODS.get(self.method, self.method) if is_wgpu else self.method
        self.handlers: list[Call] = []
        self.is_pinned = self._is_installed = self._is_inherited = False
        self._original: Call = getattr(self._owner, self._attribute)
        self._call = self._original

        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return self._call(*args, **kwargs)

        self._wrapper = update_wrapper(wrapper, self._original)

    @property
    def original(self) -> Call:
        return self._original if self._is_installed else getattr(self._owner, self._attribute)

    def refresh(self) -> None:
        is_wanted = self.is_pinned or bool(self.handlers)
        if is_wanted and not self._is_installed:
            self._original = self.original
            self._is_inherited = self._attribute not in vars(self._owner)
            self._is_installed = True
            setattr(self._owner, self._attribute, self._wrapper)
        call = self._original
        for handler in self.handlers:
            call = partial(handler, call)
        self._call = call
        # If someone else has wrapped the wrapper meanwhile, it stays and passes calls on.
        if not is_wanted and vars(self._owner).get(self._attribute) is self._wrapper:
            if self._is_inherited:
                delattr(self._owner, self._attribute)
            else:
                setattr(self._owner, self._attribute, self._original)
            self._is_installed = False


_route = cache(_Route)


def _split(name: str) -> tuple[str, str]:
    is_function = ":" in name and "." not in name.partition(":")[2]
    path, _, method = name.rpartition(":" if is_function else ".")
    return path, method


@cache
def _marks(kind: Any) -> list[tuple[str, str, bool]]:
    """Each call that a class of layer intercepts, its handler's name, and whether it is named."""
    marks = {key: getattr(getattr(kind, key), "intercepts", None) for key in dir(kind)}
    return [(name, key, mark[1]) for key, mark in marks.items() if mark for name in mark[0]]


def _handlers(layer: Layer) -> Iterator[tuple[_Route, Call]]:
    kind: Any = type(layer)
    for name, key, named in _marks(kind):
        if ":" not in name or name.partition(":")[0] in sys.modules:
            route, handler = _route(name), getattr(layer, key)
            yield route, partial(handler, route.method) if named else handler


@contextmanager
def intercepting(*layers: Layer) -> Iterator[None]:
    """Route calls through the layers, the last one first, and undo that however the block ends."""
    added = [each for layer in layers for each in _handlers(layer)]
    routes = {route for route, _ in added}
    try:
        for route, handler in added:
            route.handlers.append(handler)
        for route in routes:
            route.refresh()
        yield
    finally:
        for route, handler in added:
            route.handlers = [each for each in route.handlers if each is not handler]
        for route in routes:
            route.refresh()


def install(layer: Layer, pinned: tuple[str, ...]) -> None:
    """Add a layer for good, beneath all others, and keep the `pinned` methods wrapped."""
    for route, handler in _handlers(layer):
        route.handlers.insert(0, handler)
        route.refresh()
    for route in map(_route, pinned):
        route.is_pinned = True
        route.refresh()


def unhooked(name: str) -> Call:
    """Return wgpu's own method, for gpuexp's calls in the middle of a program's frame."""
    return _route(name).original
