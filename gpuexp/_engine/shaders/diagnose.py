"""Rewrites a shader compiler's message to point at the file and line that a person wrote."""

import re

from .compose import RENAMED, Shader
from .parse import Line

_HEADLINE = re.compile(r"(?:parsing|validation) error:\s*(.+)")
_QUOTED_LINE = re.compile(r"^\s*(\d+) │", re.MULTILINE)
_UNDERLINED = re.compile(r"^\s*(\d+) │.*\n\s*│[ │]*\^", re.MULTILINE)
_DETAIL = re.compile(r"^\s*(?:= |│[ │╰─]*\^+ )(?!naga::)(.+)$", re.MULTILINE)
_PREAMBLE = re.compile(r"Validation Error|Caused by:|In wgpu\w+|Error matching .*|see msg")
_NUMBERED = re.compile(r"(?<=[a-z]) \[\d+\](?= ')|\. Check the limit .*")
_SCALAR = re.compile(r"Scalar \{ kind: (\w+), width: (\d) \}")
_VECTOR = re.compile(r"Vector \{ size: (Bi|Tri|Quad), scalar: (\w+) \}")
_PLAINER = {
    r"Unable to operate on image class .*multi: true \}": "load the samples of this texture",
    r"(Expression|Local variable) \[\d+\] is invalid; |Function '\w+' is invalid; ": "",
    r"Entry point \w+ at \w+ is invalid; ": "",
    r"\[\d+\] \(of type (\S+?)\)": r"a \1",
    r"The `return` expression .*": "what this returns is not of the function's type",
    r"Call to \[\d+\] is invalid; Argument (\d+) value .*": r"argument \1, from 0, is mistyped",
}
_PLACE = re.compile(r"ResourceBinding \{ group: (\d+), binding: (\d+) \}")
_TOO_MANY = re.compile(r"Too many bindings of type (\w+) .* limit is (\d+), count was (\d+)")
_FRAGMENT_ONLY = re.compile(
    r"\b(dpd[xy]\w*|fwidth\w*|textureSample(Bias|Compare)?)(?=\s*\()|\bdiscard\b"
)


def locate(shader: Shader, message: str) -> str:
    # The compiler quotes the enclosing function, and underlines the expression at fault, if any.
    numbers = _UNDERLINED.findall(message) or _QUOTED_LINE.findall(message)[:1]
    lines = [shader.lines[n - 1] for n in map(int, numbers) if n <= len(shader.lines)]
    found = _HEADLINE.findall(message) + _DETAIL.findall(message) or message.splitlines()
    parts = (_NUMBERED.sub("", _PREAMBLE.sub("", each)).strip(" ^") for each in found)
    causes = RENAMED.sub("", "; ".join(dict.fromkeys(filter(None, parts))))
    causes = _plain(causes)
    users = [line for line in shader.lines if line.by_user]
    if not users:
        return str(lines[-1].error(causes)) if lines else causes
    line, causes = _explained(shader, users, causes)
    stage = "fragment" if re.search("(?i)fragment|color|location\\[", message) else "vertex"
    entries = (shader.entry_lines.get(each) for each in (stage, "compute", "vertex"))
    for each in (line, *lines[::-1], *entries):
        if each and each.by_user:
            return str(each.error(causes))
    return f"{users[-1].file} does not fit the code or the state around it: {causes}"


def _plain(causes: str) -> str:
    """With WGSL's names for types, and without the compiler's numbers for things."""
    kinds, sizes = {"Float": "f", "Uint": "u", "Sint": "i"}, {"Bi": 2, "Tri": 3, "Quad": 4}
    causes = _SCALAR.sub(
        lambda m: f"{kinds[m[1]]}{int(m[2]) * 8}" if m[1] in kinds else m[1].lower(), causes
    )
    causes = re.sub(r"Scalar\((\w+)\)", r"\1", causes)
    causes = _VECTOR.sub(lambda m: f"vec{sizes[m[1]]}<{m[2]}>", causes)
    for pattern, words in _PLAINER.items():
        causes = re.sub(pattern, words, causes)
    return causes


def _explained(shader: Shader, users: list[Line], causes: str) -> tuple[Line | None, str]:
    """In the user's terms, where the compiler gives no line or speaks of its own parts."""
    if "forbidden at this stage" in causes:
        for line in users:
            if found := _FRAGMENT_ONLY.search(line.text.partition("//")[0]):
                advice = "; textureSampleLevel works anywhere" * found[0].startswith("texture")
                return line, f"{found[0]} is for fragment shaders, and this runs in another{advice}"
    if found := _TOO_MANY.search(causes):
        kind = re.sub("(?<=.)(?=[A-Z])", " ", found[1]).lower()
        return None, f"this binds {found[3]} {kind}; this device's limit is {found[2]}"
    if "VERTEX_WRITABLE_STORAGE" in causes:
        line = next(v.line for v in shader.variables if v.is_written and "vertex" in v.stages)
        return line, "a vertex function can only read storage; write this in a gx.Compute"
    places = {(str(each.group), str(each.binding)): each for each in shader.variables}
    if "Unable to filter" in causes and len(pair := _PLACE.findall(causes)) == 2:
        texture, sampler = (places[each] for each in pair)
        names = (each.name.rpartition(": ")[2] for each in (texture, sampler))
        advice = "{!r} cannot be filtered, so bind 'nearest' to the sampler {!r}".format(*names)
        return texture.line, advice
    return None, causes
