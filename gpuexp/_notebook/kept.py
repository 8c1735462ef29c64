"""Lets a viewport's code reach the objects that have no name in the notebook."""

import secrets
import weakref
from typing import Any

from .._errors import Error

_keepers: "weakref.WeakValueDictionary[str, Keeper]" = weakref.WeakValueDictionary()
_scenes: "weakref.WeakValueDictionary[str, Any]" = weakref.WeakValueDictionary()


def kept(key: str) -> Any:
    """The object that a viewport's code calls `key`."""
    if (scene := _scenes.get(key)) is not None:
        return scene
    if (keeper := _keepers.get(key)) is not None:
        return keeper.values[key]
    raise Error(
        f"the object that this code calls kept({key!r}) is gone: the kernel was restarted, or its "
        "viewport no longer shows it. Put the object itself there, or copy the code again."
    )


def scene_key(scene: object) -> str:
    """It does not keep the scene alive, since a slider may make a great many."""
    key = _key_in(dict(_scenes), scene)
    _scenes[key] = scene
    return key


def scene_at(key: str) -> object | None:
    return _scenes.get(key)


class Keeper:
    """Keeps values alive for as long as it lives itself."""

    fetch = staticmethod(kept)

    def __init__(self) -> None:
        self.values: dict[str, object] = {}

    def key(self, value: object) -> str:
        key = _key_in(self.values, value)
        self.values[key], _keepers[key] = value, self
        return key


def _key_in(known: dict[str, object], value: object) -> str:
    """New keys are random, so that code from an earlier kernel cannot find the wrong object."""
    return next((key for key, each in known.items() if each is value), secrets.token_hex(4))
