"""The values in `over`, checked, and their combinations."""

import inspect
import itertools
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from .._data.labels import label, point_key
from .._engine.renderer import check_size
from .._errors import ArgumentError


def grid_of(over: object, make_scene: object, macros: Collection[str]) -> dict[str, dict[str, Any]]:
    """Every combination, by a key that a checkpoint gives back. Arms define the `macros`."""
    axes = {}
    for name, values in check_over(over, '{"objects": [10, 100]}').items():
        listed = listed_values(name, values, "a list of values")
        axes[name] = [check_size(each) for each in listed] if name == "size" else listed
        check_distinct(name, axes[name])
    if not callable(make_scene):
        raise ArgumentError(
            "make_scene must be a function that returns a scene, as in gx.scenes.city or "
            f"lambda: scene; got {type(make_scene).__name__}"
        )
    check_fit("make_scene", make_scene, for_scene(axes, make_scene, macros), also=["size", *macros])
    points = [dict(zip(axes, each, strict=True)) for each in itertools.product(*axes.values())]
    return {point_key(labels_of(point)): point for point in points}


def for_scene(
    values: Mapping[str, Any], make_scene: Callable[..., object], macros: Collection[str]
) -> dict[str, Any]:
    """Return the values that `make_scene` is given: a macro's only if it has such a parameter."""
    others = {"size", *macros} - (inspect.signature(make_scene).parameters.keys() - {"size"})
    return {name: value for name, value in values.items() if name not in others}


def check_over(over: object, example: str) -> Mapping[str, Any]:
    if not isinstance(over, Mapping) or not over or not all(isinstance(key, str) for key in over):
        raise ArgumentError(f"over must map names to lists of values, as in {example}")
    return over


def listed_values(name: str, values: object, expected: str) -> list[Any]:
    listed = [] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)
    if not listed:
        raise ArgumentError(f"over[{name!r}] must be {expected}; got {values!r}")
    return listed


def check_distinct(name: str, values: list[Any]) -> None:
    if len({point_key(labels_of({name: value})) for value in values}) < len(values):
        raise ArgumentError(f"over[{name!r}] holds values that cannot be told apart")


def check_fit(
    what: str, function: Callable[..., object], names: Iterable[str], also: Collection[str] = ()
) -> None:
    signature = inspect.signature(function)
    try:
        signature.bind(**dict.fromkeys(names))
    except TypeError as error:
        valid = ", ".join([*signature.parameters, *also]) or "no argument"
        raise ArgumentError(f"over does not fit {what}: {error}. It takes {valid}") from None


def labels_of(values: dict[str, Any]) -> dict[str, Any]:
    return {name: label(name, value) for name, value in values.items()}


def where(labels: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in labels.items())
