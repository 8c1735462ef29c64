"""Arms, sizes and scene parameters as they are typed. Nothing typed is ever run as code."""

import ast
import functools
import inspect
import re
from collections.abc import Callable, Iterable
from typing import Any

import gpuexp

from .._engine.graph.frame import Technique
from .._errors import ArgumentError, check_choice

BASELINE = "baseline"
_EXAMPLE = "\"coarse=Batching(), ShadingRate('2x2', filter='blocks')\""
# What Python's parser and literal_eval raise for text that is not what they take.
_UNREADABLE = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)


def parse_arms(texts: Iterable[str]) -> dict[str, list[Technique]]:
    """Each is NAME=TECHNIQUES, or techniques that are their own name.

    The arm named "baseline" comes first. Unless it is given, it has no technique.
    """
    arms: dict[str, list[Technique]] = {}
    for text in texts:
        name, equals, techniques = text.partition("=")
        if not equals or name.count("(") > name.count(")"):
            name = techniques = text
        if name.strip() in arms:
            raise ArgumentError(f"two arms are named {name.strip()!r}")
        arms[name.strip()] = parse_techniques(techniques)
    return {BASELINE: [], **arms}


def parse_size(text: str) -> tuple[int, int]:
    if not (
        match := re.fullmatch(r"\s*(\d{1,9})\s*[xX,\N{MULTIPLICATION SIGN}]\s*(\d{1,9})\s*", text)
    ):
        raise ArgumentError(f"a size is WIDTHxHEIGHT, as in 1280x720; got {text!r}")
    return int(match[1]), int(match[2])


def parse_settings(texts: Iterable[str]) -> dict[str, Any]:
    """Each is NAME=VALUE."""
    return {name: _value(value) for name, value in _named(texts, "objects=500")}


def parse_axes(texts: Iterable[str]) -> dict[str, list[Any]]:
    """Each is NAME=VALUE,VALUE,..."""
    axes = {}
    for name, values in _named(texts, "objects=100,1000"):
        parts = [part.strip() for part in values.split(",")]
        if any(re.fullmatch(r"0\d+", part) for part in parts) or not all(parts):
            raise ArgumentError(f"commas part the values of {name}, as in 100,1000; got {values!r}")
        axes[name] = [parse_size(part) if name == "size" else _value(part) for part in parts]
    return axes


def parse_ranges(texts: Iterable[str]) -> dict[str, Any]:
    """Each is NAME=LOW:HIGH, or as for `parse_axes`."""
    axes: dict[str, Any] = {}
    for name, values in _named(texts, "rate=2x2,4x4"):
        if ":" not in values:
            axes |= parse_axes([f"{name}={values}"])
            continue
        axes[name] = ends = tuple(_value(each.strip()) for each in values.split(":"))
        if len(ends) != 2 or not all(type(each) in (int, float) for each in ends):
            raise ArgumentError(f"a range is LOW:HIGH, as in {name}=0.0:0.3; got {values!r}")
    return axes


def _named(texts: Iterable[str], example: str) -> Iterable[tuple[str, str]]:
    pairs = {}
    for text in texts:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not equals or not name:
            raise ArgumentError(f"expected NAME=VALUE, as in {example}; got {text!r}")
        if name in pairs:
            raise ArgumentError(f"{name} is given twice")
        pairs[name] = value
    return pairs.items()


def _value(text: str) -> Any:
    """A Python literal, or else the text itself."""
    try:
        return ast.literal_eval(text)
    except _UNREADABLE:
        return text


def parse_techniques(text: str) -> list[Technique]:
    return [make() for make in _makers(text, inspect.Signature.bind)]


def parse_maker(text: str) -> "functools.partial[Technique]":
    """One technique, which may lack arguments yet."""
    if len(makers := _makers(text, inspect.Signature.bind_partial)) != 1:
        raise ArgumentError(f"give one technique to tune, as in ShadingRate; got {text!r}")
    return makers[0]


def _makers(text: str, bind: Callable[..., object]) -> list["functools.partial[Technique]"]:
    try:
        body = ast.parse(text.strip() or "[]", mode="eval").body
        nodes = body.elts if isinstance(body, ast.Tuple | ast.List) else [body]
        calls = [_call(node) for node in nodes]
    except _UNREADABLE:
        raise ArgumentError(
            f"cannot read the techniques {text!r}. Part them with commas, and give each only "
            f"numbers and quoted text, as in {_EXAMPLE}"
        ) from None
    exports = {name: getattr(gpuexp, name) for name in sorted(gpuexp.__all__)}
    kinds = {
        name: kind
        for name, kind in exports.items()
        if isinstance(kind, type) and kind is not Technique and issubclass(kind, Technique)
    }
    makers = []
    for name, values, keywords in calls:
        kind = kinds[check_choice("a technique", name, kinds)]
        signature = inspect.signature(kind)
        try:
            bind(signature, *values, **keywords)
        except TypeError as error:
            valid = ", ".join(signature.parameters) or "no argument"
            raise ArgumentError(f"{name}: {error}. It takes {valid}") from None
        makers.append(functools.partial(kind, *values, **keywords))
    return makers


def _call(node: ast.expr) -> tuple[str, list[Any], dict[str, Any]]:
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    name = re.fullmatch(r"(?:gx\.|gpuexp\.)?(\w+)", ast.unparse(call.func))
    if not name:
        raise ValueError
    keywords = {str(each.arg): _argument(each.value) for each in call.keywords}
    return name[1], [_argument(each) for each in call.args], keywords


def _argument(node: ast.expr) -> Any:
    """A bare word is text, since shells take quotes away."""
    return node.id if isinstance(node, ast.Name) else ast.literal_eval(node)
