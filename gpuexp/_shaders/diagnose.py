"""Rewrites a shader compiler's message to point at the file and line that a person wrote."""

import re

from .compose import RENAMED, Shader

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
    causes = RENAMED.sub("", causes or " ".join(message.split()))
    users_code = next((line.file for line in shader.lines[::-1] if line.by_user), None)
    if users_code and not (lines := [line for line in lines if line.by_user]):
        hint = " A compute shader has no derivatives." if "stage" in causes.lower() else ""
        return (
            f"{users_code} does not fit the code or the state around it: {causes}\n"
            f"Check its functions' signatures.{hint}"
        )
    return str(lines[-1].error(causes)) if lines else causes
