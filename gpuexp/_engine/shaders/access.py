"""Whether a shader's code loads from each resource, and whether it stores to it.

WGSL has no write-only buffer, so the declaration `read_write` does not tell.
"""

from collections.abc import Iterator, Sequence

from .compose import Shader
from .parse import parse, text_of
from .reflect import Scope

LOADS, STORES = "loads", "stores"

_BOTH = (LOADS, STORES)
_OF_FIRST_ARGUMENT = {
    **dict.fromkeys(
        ("arrayLength", "textureDimensions", "textureNumLayers", "textureNumSamples"), ()
    ),
    **dict.fromkeys(("atomicLoad", "textureLoad"), (LOADS,)),
    **dict.fromkeys(("atomicStore", "textureStore"), (STORES,)),
}
_UPDATES = ("++", "--", "<<=", ">>=", *(f"{operator}=" for operator in "+-*/%&|^"))


def accesses(shader: Shader) -> dict[str, set[str]]:
    """By the name that each variable is bound by. A pointer to one is taken to do both."""
    module = parse(shader.code, "", by_user=True)
    entries = [each for each in module.declarations if each.name in shader.entry_points.values()]
    used = Scope([module], {}).used_by(entries)
    variables = {(str(each.group), str(each.binding)): each for each in shader.variables}
    found: dict[str, set[str]] = {each.name: set() for each in shader.variables}
    for resource in (each for each in used if each.is_resource):
        group, binding = (text_of(resource.attributes[key][0]) for key in ("group", "binding"))
        variable = variables[group, binding]
        for function in (each for each in used if each.kind == "fn"):
            mentions = {token for token in function.mentions if token.text == resource.name}
            words = [token.text for token in function.value]
            for at, token in enumerate(function.value):
                if token in mentions:
                    found[variable.name].update(_access(words, at))
        if variable.access == "read":
            found[variable.name].discard(STORES)
    return found


def _access(words: Sequence[str], at: int) -> tuple[str, ...]:
    # After an operand, & is a binary operator.
    is_pointer = words[at - 1] == "&" and words[at - 2] in ("(", ",", "=")
    call = words[max(at - is_pointer - 2, 0) : at - is_pointer]
    if call[1:] == ["("] and call[0] in _OF_FIRST_ARGUMENT:
        return _OF_FIRST_ARGUMENT[call[0]]
    if is_pointer:
        return _BOTH
    following = "".join(_operator_after(words, at))
    if following.startswith(_UPDATES):
        return _BOTH
    return (STORES,) if following[:1] == "=" and following[:2] != "==" else (LOADS,)


def _operator_after(words: Sequence[str], at: int) -> Iterator[str]:
    """The three tokens that follow a name's indices and members."""
    depth = 0
    for index in range(at + 1, len(words)):
        if not depth and words[index] not in ("[", ".") and words[index - 1] != ".":
            yield from words[index : index + 3]
            return
        depth += (words[index] == "[") - (words[index] == "]")
