"""Reads the module-scope declarations of WGSL. The rest is left to the compiler."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from ..._errors import Error

# In generated WGSL this comment goes on with the file, the number and the text of the user's line
# that the next lines come from. Such WGSL begins with one.
ORIGIN = "//@origin "

_BLANK = r"\s\u200e\u200f"
# Outside ASCII, WGSL has only blanks and names. Python's \w lacks the combining marks of names.
_NON_ASCII = rf"[^\x00-\x7f{_BLANK}]"
_TOKEN = re.compile(
    r"//[^\n\v\f\x85\u2028\u2029]*|/\*"
    rf"|(?:[A-Za-z_]|{_NON_ASCII})(?:\w|{_NON_ASCII})*"
    r"|0[xX][\da-fA-F.]+(?:[pP][+-]?\d+)?\w?|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?\w?"
    rf"|[^{_BLANK}]"
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_OR_OTHER = "If it is not WGSL, give it to gx.Shader with language="
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_DIRECTIVES = ("enable", "requires", "diagnostic")
_VALUES = ("var", "const", "override", "alias")
_KEYWORD_ATTRIBUTES = ("builtin", "interpolate", "diagnostic")  # their arguments name nothing


class ShaderError(Error):
    """A mistake in WGSL, or in what is bound to it."""


class Line(NamedTuple):
    file: str
    number: int
    text: str
    by_user: bool = False

    def error(self, message: str) -> ShaderError:
        return ShaderError(f"{self.file}, line {self.number}: {message}\n    {self.text.strip()}")


class Token(NamedTuple):
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


Tokens = tuple[Token, ...]
Attributes = Mapping[str, tuple[Tokens, ...]]


@dataclass(frozen=True)
class Member:
    """Of a struct, or of a function's parameters."""

    name: str
    type: Tokens
    attributes: Attributes
    start: int = 0  # of its attributes

    @property
    def builtin(self) -> str | None:
        return text_of(self.attributes["builtin"][0]) if self.attributes.get("builtin") else None


@dataclass(eq=False)
class Declaration:
    kind: str  # its keyword
    line: Line
    start: int  # of its attributes
    keyword: Token
    attributes: Attributes
    end: int = 0
    name: str = ""
    space: tuple[str, ...] = ()  # a variable's address space and access; a directive's names
    type: Tokens = ()  # or what a function returns
    result_attributes: Attributes = field(default_factory=dict)
    value: Tokens = ()  # or a function's body
    members: tuple[Member, ...] = ()
    parameters_start: int = 0
    mentions: list[Token] = field(default_factory=list)  # of module-scope names, its own too

    @property
    def is_directive(self) -> bool:
        return self.kind in _DIRECTIVES

    @property
    def is_resource(self) -> bool:
        return self.kind == "var" and self.space[:1] not in (("private",), ("workgroup",))


@dataclass(frozen=True, eq=False)
class Module:
    code: str
    lines: tuple[Line, ...]
    declarations: tuple[Declaration, ...]
    mentioned: frozenset[str]

    def line_at(self, offset: int) -> Line:
        return self.lines[self.code.count("\n", 0, offset)]


def text_of(tokens: Sequence[Token]) -> str:
    return "".join(token.text for token in tokens).replace(",", ", ")


def split(tokens: Tokens) -> tuple[Tokens, ...]:
    """At the commas outside any brackets."""
    parts: list[list[Token]] = [[]]
    depth = angles = 0
    for index, token in enumerate(tokens):
        depth += (token.text in _CLOSERS) - (token.text in _CLOSERS.values())
        if not depth and token.text == "<" and _opens_template(tokens, index):
            angles += 1
        elif not depth and token.text == ">" and angles:
            angles -= 1
        if token.text == "," and not depth and not angles:
            parts.append([])
        else:
            parts[-1].append(token)
    return tuple(tuple(part) for part in parts if part)


def template_end(tokens: Tokens, opener: int) -> int:
    """Return the index after the '>' that closes the '<' at `opener`."""
    depth = angles = 0
    for index, token in enumerate(tokens[opener:], opener):
        depth += (token.text in _CLOSERS) - (token.text in _CLOSERS.values())
        if not depth:
            angles += (token.text == "<" and _opens_template(tokens, index)) - (token.text == ">")
        if not angles:
            return index + 1
    return len(tokens)


def _opens_template(tokens: Tokens, index: int) -> bool:
    is_operator = index + 1 < len(tokens) and tokens[index + 1].text in "<="
    return index > 0 and tokens[index - 1].text.isidentifier() and not is_operator


@lru_cache(maxsize=1024)
def parse(code: str, file: str, by_user: bool = False, owner: str = "") -> Module:
    """Declarations go by identity, so two owners of one file each get their own."""
    lines = tuple(Line(file, n, text, by_user) for n, text in enumerate(code.split("\n"), 1))
    if code.startswith(ORIGIN):
        lines = tuple(accumulate(lines, _origin_of, initial=lines[0]))[1:]
    declarations = tuple(_Parser(Module(code, lines, (), frozenset())).declarations())
    mentioned = frozenset(token.text for each in declarations for token in each.mentions)
    return Module(code, lines, declarations, mentioned)


def _origin_of(last: Line, line: Line) -> Line:
    if not line.text.startswith(ORIGIN):
        return last
    file, number, text = json.loads(line.text.removeprefix(ORIGIN))
    return Line(file, number, text, by_user=bool(file))


def _tokens(module: Module) -> Iterator[Token]:
    position = 0
    while found := _TOKEN.search(module.code, position):
        position = found.end()
        if found[0] == "/*":
            depth = 1
            while depth:  # Block comments nest.
                if not (mark := _COMMENT_MARK.search(module.code, position)):
                    raise module.line_at(found.start()).error("this comment is never closed")
                depth, position = depth + (1 if mark[0] == "/*" else -1), mark.end()
        elif not found[0].startswith("//"):
            yield Token(found[0], found.start())


def _attributes(tokens: Tokens, at: int, closers: Mapping[int, int]) -> tuple[Attributes, int]:
    """The attributes from `at` on, and the index after them. `closers` goes by offsets."""
    found: dict[str, tuple[Tokens, ...]] = {}
    while at + 1 < len(tokens) and tokens[at].text == "@":
        name, at = tokens[at + 1].text, at + 2
        found[name] = ()
        if at < len(tokens) and tokens[at].text == "(":
            length = closers[tokens[at].start]
            found[name], at = split(tokens[at + 1 : at + length]), at + length + 1
    return found, at


class _Parser:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._tokens = tuple(_tokens(module))
        self._at = 0
        self._closers: dict[int, int] = {}  # how many tokens on each bracket is closed
        opened: list[int] = []
        for index, token in enumerate(self._tokens):
            if token.text in _CLOSERS:
                opened.append(index)
            elif token.text in _CLOSERS.values():
                opener = self._tokens[opened[-1]] if opened else None
                if not opener or _CLOSERS[opener.text] != token.text:
                    if opener and opener.text != "{":
                        raise self._error(f"this {opener.text!r} is never closed", opener)
                    raise self._error(f"this {token.text!r} closes nothing", token)
                self._closers[opener.start] = index - opened.pop()
        for index in opened[:1]:
            opener = self._tokens[index]
            raise self._error(f"this {opener.text!r} is never closed", opener)

    def declarations(self) -> Iterator[Declaration]:
        tokens = self._tokens
        while self._at < len(tokens):
            first = self._at
            attributes, self._at = _attributes(tokens, first, self._closers)
            keyword = self._take()
            if keyword.text == ";":
                continue
            line = self._module.line_at(keyword.start)
            found = Declaration(keyword.text, line, tokens[first].start, keyword, attributes)
            if found.is_directive or found.kind == "const_assert":
                found.space = tuple(map(text_of, split(self._until(";"))))
            elif found.kind in _VALUES:
                self._value(found)
            elif found.kind == "struct":
                found.name, found.members = self._name(), self._members(self._bracketed("{"))
            elif found.kind == "fn":
                self._function(found)
            elif found.kind == "#":
                raise line.error(
                    f"WGSL has no such directive; it has #if and #include. {_OR_OTHER}"
                )
            else:
                message = f"expected a declaration, but found {keyword.text!r}. {_OR_OTHER}"
                raise self._error(message, keyword)
            found.end = tokens[self._at - 1].end
            if not found.is_directive:
                found.mentions = list(self._mentions(found, tokens[first : self._at]))
            yield found

    def _value(self, found: Declaration) -> None:
        if found.kind == "var" and self._peek() == "<":
            found.space = tuple(map(text_of, split(self._until(">")[1:])))
        found.name = self._name()
        rest = self._until(";")
        for token in rest:
            if token.text in ("@", "{", *_VALUES, "fn", "struct"):
                raise found.line.error("this declaration lacks its ';'")
        equals = next((at for at, token in enumerate(rest) if token.text == "="), len(rest))
        found.type, found.value = rest[1:equals], rest[equals + 1 :]
        if not rest or rest[0].text not in ":=":
            raise found.line.error(f"expected ':' or '=' after {found.name!r}")

    def _function(self, found: Declaration) -> None:
        found.name, opener = self._name(), self._at
        found.members = self._members(self._bracketed("("))
        found.parameters_start = self._tokens[opener].end
        result = self._until("{")[2:]
        found.result_attributes, start = _attributes(result, 0, self._closers)
        found.type = result[start:]
        self._at -= 1
        found.value = self._bracketed("{")

    def _members(self, tokens: Tokens) -> tuple[Member, ...]:
        members = []
        for part in split(tokens):
            attributes, at = _attributes(part, 0, self._closers)
            if len(part) < at + 3 or part[at + 1].text != ":":
                raise self._error("expected a name, ':' and a type", part[0])
            for token in part[at + 2 :]:
                if token.text in ";:":
                    raise self._error("members are separated by ','", token)
            members.append(Member(part[at].text, part[at + 2 :], attributes, part[0].start))
        return tuple(members)

    def _mentions(self, found: Declaration, tokens: Tokens) -> Iterator[Token]:
        """Every name but for members, attributes, keywords in templates, and local variables."""
        scopes: list[set[str]] = [set()]
        loops: list[int] = []  # the depths of scopes that a `for` opened
        declared: str | None = None  # it comes into scope at the end of its statement
        skipped = 0
        for index, token in enumerate(tokens):
            text, before = token.text, tokens[index - 1].text if index else ""
            after = tokens[index + 1] if index + 1 < len(tokens) else Token("", 0)
            if index < skipped:
                continue
            if before == "@":
                if text in _KEYWORD_ATTRIBUTES and after.text == "(":
                    skipped = index + 1 + self._closers[after.start]
            elif text == "var" and after.text == "<":
                rest = range(index, len(tokens))
                skipped = next((at + 1 for at in rest if tokens[at].text == ">"), index)
                if len(scopes) > 1 and skipped < len(tokens):
                    declared, skipped = tokens[skipped].text, skipped + 1
            elif text == "{":
                is_body = found.kind == "fn" and len(scopes) == 1
                scopes.append({each.name for each in found.members} if is_body else set())
            elif text == "for":
                loops.append(len(scopes) + 1)
                scopes.append(set())
            elif text == "}":
                scopes.pop()
                if loops and loops[-1] == len(scopes):
                    del loops[-1], scopes[-1]
            elif text == ";" and declared:
                scopes[-1].add(declared)
                declared = None
            elif len(scopes) > 1 and before in ("let", "var", "const"):
                declared = text
            elif text.isidentifier() and before != ".":
                is_head = found.kind == "struct" or (found.kind == "fn" and len(scopes) == 1)
                is_member = is_head and after.text == ":"
                if not is_member and not any(text in scope for scope in scopes):
                    yield token

    def _peek(self) -> str:
        return self._tokens[self._at].text if self._at < len(self._tokens) else ""

    def _take(self) -> Token:
        if self._at >= len(self._tokens):
            raise self._error("the WGSL ends in the middle of a declaration", self._tokens[-1])
        self._at += 1
        return self._tokens[self._at - 1]

    def _name(self) -> str:
        token = self._take()
        if not token.text.isidentifier():
            raise self._error(f"expected a name, but found {token.text!r}", token)
        return token.text

    def _until(self, end: str) -> Tokens:
        start = self._at
        while self._take().text != end:
            pass
        return self._tokens[start : self._at - 1]

    def _bracketed(self, opener: str) -> Tokens:
        token = self._take()
        if token.text != opener:
            raise self._error(f"expected {opener!r}, but found {token.text!r}", token)
        start, self._at = self._at, self._at + self._closers[token.start]
        return self._tokens[start : self._at - 1]

    def _error(self, message: str, token: Token) -> ShaderError:
        return self._module.line_at(token.start).error(message)
