"""Rewrites a shader compiler's message to point at the file and line that a person wrote."""

import re

from .compose import Shader

_HEADLINE = re.compile(r"(?:parsing|validation) error:\s*(.+)")
_QUOTED_LINE = re.compile(r"^\s*(\d+) │", re.MULTILINE)
_UNDERLINED = re.compile(r"^\s*(\d+) │.*\n\s*│[ │]*\^", re.MULTILINE)
_DETAIL = re.compile(r"^\s*(?:= |│[ │╰─]*\^+ )(?!naga::)(.+)$", re.MULTILINE)


def locate(shader: Shader, message: str) -> str:
    # The compiler quotes the enclosing function, and underlines the expression at fault, if any.
    numbers = _UNDERLINED.findall(message) or _QUOTED_LINE.findall(message)[:1]
    lines = [shader.lines[n - 1] for n in map(int, numbers) if n <= len(shader.lines)]
    found = _HEADLINE.findall(message) + _DETAIL.findall(message)
    causes = "; ".join(dict.fromkeys(each.strip(" ^") for each in found))
    causes = causes or " ".join(message.split())
    users_code = next((line.file for line in shader.lines if line.by_user), None)
    if users_code and not (lines := [line for line in lines if line.by_user]):
        return (
            f"{users_code} does not fit the code around it: {causes}\n"
            "Check its function's signature and its braces. It runs as a compute shader, so it "
            "has no derivatives, and it declares no bindings of its own."
        )
    if not lines:
        return causes
    return f"{lines[-1].file}, line {lines[-1].number}: {causes}\n    {lines[-1].text.strip()}"
