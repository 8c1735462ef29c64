"""The preprocessor of users' WGSL, in Bevy's style. It keeps every line at its number."""

import re
from dataclasses import dataclass

from .parse import Line
from .source import Files, Macros, macro_texts

_DIRECTIVE = re.compile(r"\s*#\s*(if|ifdef|ifndef|elif|else|endif|define|undef|include)\b(.*)")
_USE = re.compile(r"#\{(\w+)\}|#(\w+)|(?<![\w.])([A-Za-z_]\w*)")
_ARITHMETIC = re.compile(r"(?:[\d.\s()+\-/%]|\*(?!\*)|[<>](?![<>])|[=!]=|(?<=[<>])=|&&|\|\||!)*")


@dataclass
class _Branch:
    line: Line
    is_on: bool
    is_settled: bool  # an earlier branch was taken, or the whole is inside one that is off


def has_directives(text: str) -> bool:
    return "#" in text and any("#" in line.partition("//")[0] for line in text.split("\n"))


class Preprocessor:
    """For the sources of one pass, in order: each sees what the earlier ones define."""

    def __init__(self) -> None:
        self._own: dict[str, str] = {}

    def run(self, files: Files, macros: Macros) -> list[tuple[str, str]]:
        """Return each file that is reached, with its name. WGSL needs no order, so each is once."""
        self._files, self._given = files, macro_texts(macros, files)
        self._done: dict[int, str] = {}
        self._file(0)
        return [(files[index].name, text) for index, text in self._done.items()]

    def _value(self, name: str) -> str | None:
        return self._given[name] if name in self._given else self._own.get(name)

    def _file(self, index: int) -> None:
        file, branches, lines = self._files[index], list[_Branch](), []
        self._done[index] = file.text
        if not self._own and not has_directives(file.text):
            return
        comments = 0  # They nest.
        for number, text in enumerate(file.text.split("\n"), 1):
            line, is_on = Line(file.name, number, text, True), all(x.is_on for x in branches)
            code = text.partition("//")[0]
            found = None if comments else _DIRECTIVE.match(code)
            if found and found[1] not in ("define", "undef", "include"):
                self._branch(found[1], found[2].strip(), branches, line)
            elif found and is_on:
                self._directive(found[1], found[2].strip(), dict(file.includes), line)
            is_comment = comments or "/*" in code
            comments = max(comments + (not found) * (code.count("/*") - code.count("*/")), 0)
            kept = (
                self._expanded(code, None if is_comment else line) + text[len(code) :]
                if is_on and not found
                else ""
            )
            lines.append(kept)
        for branch in branches:
            raise branch.line.error("this has no #endif")
        self._done[index] = "\n".join(lines)

    def _branch(self, word: str, rest: str, branches: list[_Branch], line: Line) -> None:
        if word.startswith("if"):
            branches.append(_Branch(line, False, not all(each.is_on for each in branches)))
        elif not branches:
            raise line.error(f"this #{word} has no #if")
        elif word == "endif":
            branches.pop()
            return
        elif word == "else":  # Bevy has `#else ifdef NAME`.
            word, _, rest = rest.partition(" ") if rest.startswith("if") else ("if", "", "1")
        branch = branches[-1]
        if word in ("ifdef", "ifndef"):
            rest = f"{'!' * (word == 'ifndef')}defined({rest.strip()})"
        branch.is_on = not branch.is_settled and self._is_true(rest, line)
        branch.is_settled |= branch.is_on

    def _is_true(self, condition: str, line: Line) -> bool:
        def defined(found: re.Match[str]) -> str:
            return str(int(self._value(found[1] or found[2]) is not None))

        text = re.sub(r"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))", defined, condition)
        for _ in range(8):  # A macro may stand for another.
            text = re.sub(r"(?:#\{?|\b)([A-Za-z_]\w*)\}?", lambda x: self._number(x[1]), text)
        text = re.sub(r"(?<=\d)[uif]\b", "", text)
        python = re.sub("!(?!=)", " not ", text).replace("&&", " and ").replace("||", " or ")
        try:
            if _ARITHMETIC.fullmatch(text):  # It has nothing but numbers and operators.
                return bool(eval(python.strip().replace("/", "//"), {"__builtins__": {}}))
        except (SyntaxError, ArithmeticError, TypeError):
            pass
        raise line.error(f"cannot work out the condition {condition!r}")

    def _number(self, name: str) -> str:
        value = self._value(name)
        return str(int(name == "true")) if value is None else value or "1"

    def _directive(self, word: str, rest: str, includes: dict[int, int], line: Line) -> None:
        if word == "include":
            if (index := includes.get(line.number - 1)) is None:
                raise line.error(f"cannot find {rest}; give its folder to gx.Shader as include=")
            if index not in self._done:
                self._file(index)
        elif not (found := re.fullmatch(r"([A-Za-z_]\w*)(\s.*)?", rest)):
            raise line.error("in WGSL a macro is a name and a value, with no parameters")
        elif word == "define":
            self._own[found[1]] = self._expanded((found[2] or "").strip(), line)
        else:
            self._own.pop(found[1], None)

    def _expanded(self, code: str, line: Line | None) -> str:
        """A bare name is a macro only if the source defines it, as it may be WGSL's own."""

        def replacement(use: re.Match[str]) -> str:
            if use[3] and use[3] not in self._own:
                return use[0]
            value = self._value(use[1] or use[2] or use[3])
            if value is None and use[1] and line:
                raise line.error(f"{use[1]} is not defined; give it to gx.Defines, or #define it")
            return use[0] if value is None else " " * value.startswith("-") + value  # not x--1

        return _USE.sub(replacement, code)
