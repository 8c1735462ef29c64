"""Rewrites a shader compiler's message to point at the file and line that a person wrote."""

import re

from .compose import Shader

_HEADLINE = re.compile(r"(?:parsing|validation) error:\s*(.+)")
_QUOTED_LINE = re.compile(r"^\s*(\d+) │", re.MULTILINE)
_DETAIL = re.compile(r"^\s*(?:= |│[ │╰─]*\^+ )(?!naga::)(.+)$", re.MULTILINE)


def locate(shader: Shader, message: str) -> str:
    numbers = [int(number) for number in _QUOTED_LINE.findall(message)]
    lines = [shader.lines[number - 1] for number in numbers if number <= len(shader.lines)]
    # The compiler quotes the enclosing function first, and the expression at fault last.
    lines = [line for line in lines if line.by_user] or lines
    if not lines:
        return message.strip()
    causes = dict.fromkeys(_HEADLINE.findall(message) + _DETAIL.findall(message))
    line = lines[-1]
    return f"{line.file}, line {line.number}: {'; '.join(causes)}\n    {line.text.strip()}"
