"""Checks of the names that users give, and lists of the valid ones for messages."""

import re
from collections.abc import Iterable

from ..._errors import ArgumentError, brief

_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


def check_pass_name(name: object) -> str:
    if not isinstance(name, str) or not name or re.search(r"[\ud800-\udfff]", name):
        raise ArgumentError(f"a pass's name must be a non-empty string; got {brief(name)}")
    return name


def check_pass_names(passes: object) -> tuple[str, ...] | None:
    """Check an argument that is one pass's name, a list of them, or None for all."""
    if passes is None:
        return None
    given = passes if isinstance(passes, list | tuple) else [passes]
    if not given:
        raise ArgumentError("passes is empty; leave it out to choose them all")
    return tuple(map(check_pass_name, given))


def check_resource_name(what: str, name: object) -> str:
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise ArgumentError(f"{what} must be one line of text; got {brief(name)}")
    return name


def check_identifier(what: str, name: object) -> str:
    if not isinstance(name, str) or not _IDENTIFIER.fullmatch(name):
        raise ArgumentError(f"{what} must be a name of letters, digits and _; got {brief(name)}")
    return name


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, dict.fromkeys(names))) or "none"
