"""Notebook users read `gx.compare?`, so every public name explains itself in one style."""

import ast
import inspect
import re
import textwrap

import pytest

import gpuexp as gx
from tests.test_public_api import NOT_MADE_BY_USERS, promised

MODULES = gx, gx.graph, gx.scenes


def documented():
    """The exports, and the promised members of their classes."""
    exports = {name: getattr(module, name) for module in MODULES for name in module.__all__}
    members = re.findall(r"^([A-Z]\w+)\.(\w+)", "\n".join(promised()), re.M)
    return {name: value for name, value in exports.items() if not inspect.ismodule(value)} | {
        f"{owner}.{name}": getattr(exports[owner], name)
        for owner, name in members
        if owner in exports and name != "apply"
    }


def arguments(name, value):
    if value in NOT_MADE_BY_USERS:
        return []
    found = [*inspect.signature(value).parameters]
    return found[1:] if "." in name and inspect.isfunction(value) else found


def faults(name, value):
    text = inspect.cleandoc(value.__doc__ or "")
    if not re.match(r".+\.(\n\n|$)", text):
        yield "it does not open with a summary on one line"
    if not callable(value):
        return  # A property needs no more.
    section = re.search(r"^Args:\n((?: .*\n)+)", text + "\n", re.M)
    described = re.findall(r"^    \**(\w+): ", section[1], re.M) if section else []
    if differing := set(described) ^ set(arguments(name, value)):
        yield f"its Args and its signature differ in {sorted(differing)}"
    try:
        if not ast.parse(textwrap.dedent(text.partition("\nExample:\n")[2])).body:
            yield "it has no Example"
    except SyntaxError:
        yield "it does not end with an Example in plain Python, without >>>"


def test_every_public_name_has_its_arguments_and_an_example():
    found = documented()
    assert {"compare", "city", "Frame.add", "Results.plot", "Scene.update"} <= found.keys()
    assert not [f"{name}: {fault}" for name in found for fault in faults(name, found[name])]


@pytest.mark.parametrize(
    "text",
    [
        "Do it.\n\nExample:\n    f(1)",
        "Do it.\n\nArgs:\n    x: It.",
        "Do it.\n\nArgs:\n    x: It.\n    y: Gone.\n\nExample:\n    f(1)",
        "Do it.\n\nArgs:\n    x: It.\n\nExample:\n    f(1",
        "Args:\n    x: It.\n\nExample:\n    f(1)",
    ],
)
def test_a_docstring_that_lacks_something_is_found(text):
    def function(x): ...

    function.__doc__ = text
    assert len([*faults("function", function)]) == 1
