"""`Shader`: a user's source in any language, with the files that it includes, and its macros."""

import codecs
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from ..._errors import ArgumentError, FileError, brief, check_choice, check_macros
from .parse import Line

Language = Literal["wgsl", "hlsl", "slang", "glsl"]
MacroValue = bool | int | float | str | None
Macros = Mapping[str, MacroValue]
Stamp = tuple[int, int] | None  # when a file was saved, and its size; None if it is missing
FilePath = str | os.PathLike[str]

_SUFFIXES: dict[Language, str] = {
    "wgsl": "wgsl wesl",
    "hlsl": "hlsl hlsli fx fxh compute usf ush",
    "slang": "slang",
    "glsl": "glsl comp vert frag",
}
_LANGUAGES = {f".{x}": language for language, each in _SUFFIXES.items() for x in each.split()}
_SIGNS: dict[Language, re.Pattern[str]] = {
    "wgsl": re.compile(r"\bfn\s+\w+\s*\("),
    "glsl": re.compile(r"#\s*version\b|\blocal_size_x\b|\bgl_(Position|Frag\w+)\b|mainImage"),
    "hlsl": re.compile(r"\b(void|float\d?|half\d?)\s+\w+\s*\(|(?i:\bSV_[a-z]+\d?\s*[;,){])"),
}
_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_BOMS = (codecs.BOM_UTF32_LE, "utf-32"), (codecs.BOM_UTF32_BE, "utf-32")
_MORE_BOMS = (codecs.BOM_UTF16_LE, "utf-16"), (codecs.BOM_UTF16_BE, "utf-16")
# The group "file" is what names a file. A macro's value counts, as `#include MACRO` may follow.
INCLUDE = re.compile(r"""\s*#\s*(?:include\s*|define\s+\w+\s+(?="))(?P<file>"[^"]+"|<[^>]+>)""")
IMPORT = re.compile(r"""\s*(?:\w+\s+)?(?:import|__include)\s+(?P<file>"[^"]+"|[\w.]+)\s*;""")
_NUMBER = re.compile(r"\s+-?(0|[1-9]\d{0,8}|\d+\.\d*|\.\d+)\s*")
_MAX_FILES = 2000


@dataclass(frozen=True)
class SourceFile:
    """One file's text. Text that is no file has no name, and takes that of its pass."""

    name: str
    text: str
    includes: tuple[tuple[int, int], ...] = ()  # each line's index, and that of the file it names
    path: Path | None = field(default=None, compare=False)
    stamp: Stamp = field(default=None, compare=False)  # as it was read

    def line(self, number: int) -> Line:
        lines = self.text.split("\n")
        number = min(max(number, 1), len(lines))
        return Line(self.name, number, lines[number - 1], by_user=True)


Files = tuple[SourceFile, ...]  # The first includes the rest.


class Shader:
    """Shader source in HLSL, Slang, GLSL or WGSL, for a `Compute` or a `Raster`.

    A file and all that it includes are read now, so a later edit changes no arm. A viewport that
    shows it reads them again when they are saved. It is compiled when a frame first needs it.

    Args:
        source: Code, or a file's `Path`.
        language: "hlsl", "slang", "glsl" or "wgsl". By default a file's suffix gives it, or
            else the code itself does. Slang that is no `.slang` file needs it.
        defines: Macros, which replace the source's own. `gx.Defines` replaces both.
        include: Folders in which `#include` and `import` look, after the including file's own.

    Example:
        code = "RWBuffer<uint> x; [numthreads(1, 1, 1)] void main() { x[0] = N; }"
        kernel = gx.Compute("fill", gx.Shader(code, defines={"N": 7}), groups=1)
    """

    def __init__(
        self,
        source: FilePath,
        *,
        language: Language | None = None,
        defines: Macros | None = None,
        include: FilePath | Sequence[FilePath] = (),
    ) -> None:
        check_choice("language", language, (None, *get_args(Language)))
        is_name = isinstance(source, str) and re.fullmatch(r"[^\n;{#]*(\.\w+)", source)
        if not isinstance(source, str | os.PathLike) or (is_name and is_name[1] in _LANGUAGES):
            raise ArgumentError(f"a shader must be code, or a file's Path; got {brief(source)}")
        folders = [include] if isinstance(include, str | os.PathLike) else include
        if not isinstance(folders, list | tuple) or not all(
            isinstance(each, str | os.PathLike) for each in folders
        ):
            raise ArgumentError(
                f"include must be a folder, or a list of them; got {brief(include)}"
            )
        self.source = source if isinstance(source, str) else Path(source).absolute()
        self.defines = check_macros({} if defines is None else defines)
        self.include = tuple(Path(each).absolute() for each in folders)
        self._files = read_files(self.source, self.include)
        self.language = language or _language_of(self._files)

    def reload(self) -> bool:
        """Read its files again for the frames that are built next, and return whether any changed.

        Example:
            if shader.reload():
                results = gx.compare(data, arms)
        """
        old, self._files = self._files, read_files(self.source, self.include)
        return old != self._files

    def __repr__(self) -> str:
        return f"<gpuexp.Shader {self._files[0].name or 'text'!r} in {self.language}>"


def _language_of(files: Files) -> Language:
    if (path := files[0].path) and path.suffix.lower() in _LANGUAGES:
        return _LANGUAGES[path.suffix.lower()]
    code = "\n".join(_COMMENT.sub("", each.text) for each in files)
    return next((language for language, sign in _SIGNS.items() if sign.search(code)), "wgsl")


def macro_texts(macros: Macros, files: Files) -> dict[str, str | None]:
    """Return each macro's replacement, or None if it is to be undefined.

    False must turn off both `#ifdef NAME` and `if (NAME)`, so it depends on which the source has.
    """
    texts: dict[str, str | None] = {}
    for name, value in macros.items():
        asks = re.compile(rf"\b(ifdef|ifndef|defined)\b[\s(]*{name}\b")
        if value is None or (value is False and any(asks.search(each.text) for each in files)):
            texts[name] = None
        else:
            texts[name] = str(int(value) if isinstance(value, bool) else value)
    return texts


def numeric_macros(files: Iterable[SourceFile]) -> dict[str, int | float]:
    """Find the macros that are defined once, as a number, and under no condition."""
    found: list[tuple[str, str, int]] = []
    for file in files:
        depth, code = 0, _COMMENT.sub("", file.text)
        for word, name, value in re.findall(r"(?m)^\s*#\s*(\w+)[ \t]*(\w*)(.*)", code):
            depth += word.startswith("if") - (word == "endif")
            found += [(name, value, depth)] * (word in ("define", "undef"))
    counts = Counter(name for name, _, _ in found)
    return {
        name: float(value) if "." in value else int(value)
        for name, value, depth in found
        if counts[name] == 1 and not depth and _NUMBER.fullmatch(value)
    }


def lines_without(file: SourceFile, macros: Mapping[str, object]) -> Iterator[str]:
    """Yield a file's lines, with its own definitions of these macros left blank."""
    is_continued = False
    for line in file.text.split("\n"):
        found = re.match(r"\s*#\s*(?:define|undef)\s+(\w+)", line)
        is_dropped: bool = is_continued or bool(found and found[1] in macros)
        is_continued = is_dropped and line.endswith("\\")
        opens_comment = is_dropped and line.rfind("/*") > line.rfind("*/") and "//" not in line
        yield "/*" * opens_comment if is_dropped else line


def read_text(path: Path) -> str:
    """Read a file as an editor saved it: in UTF-8, UTF-16 or a Windows code page."""
    try:
        content = path.read_bytes()
        marked = (name for mark, name in (*_BOMS, *_MORE_BOMS) if content.startswith(mark))
        unmarked = {0: "utf-16-be", 1: "utf-16-le"}.get(content[:2].find(0), "utf-8")
        encoding = next(marked, unmarked)
        # Only comments hold other characters in practice, so the exact code page does not matter.
        return content.decode(encoding, "replace" if encoding == "utf-8" else "strict")
    except (OSError, ValueError) as error:
        raise FileError(f"cannot read the shader {path}: {error}") from error


def stamp_of(path: Path) -> Stamp:
    try:
        found = path.stat()
    except (OSError, ValueError):
        return None
    return found.st_mtime_ns, found.st_size


def read_files(source: str | Path, folders: Sequence[Path]) -> Files:
    """Read a source and every file that it names. One that is missing is left to the compiler.

    It may be named in a branch that the macros turn off.
    """
    pending: list[str | Path] = [source if isinstance(source, str) else source.resolve()]
    files: list[SourceFile] = []
    for each in pending:
        path = None if isinstance(each, str) else each
        stamp = stamp_of(path) if path else None
        text = read_text(path) if path else str(each)
        text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
        name, includes = Path(source).name if path and not files else path.name if path else "", []
        for index, line in enumerate(text.split("\n") if "#" in text or "import" in text else ()):
            if found := INCLUDE.match(line) or IMPORT.match(line):
                beside = path.parent if path else Path.cwd()
                if target := _located(found["file"], [beside, *folders], found.re is IMPORT):
                    pending += [target] * (target not in pending)
                    includes.append((index, pending.index(target)))
        if len(pending) > _MAX_FILES:
            raise FileError(f"{name} includes more than {_MAX_FILES:,} files")
        files.append(SourceFile(name, text, tuple(includes), path, stamp))
    return tuple(files)


def _located(written: str, folders: Sequence[Path], is_module: bool) -> Path | None:
    """Find a file as Windows would, where much shader code is written: in any case."""
    name = written.strip('"<>').replace("\\", "/")
    names = [name]
    if is_module and not name.endswith(".slang"):
        stem = name if written[0] == '"' else name.replace(".", "/")
        names = [f"{stem}.slang", f"{stem.replace('_', '-')}.slang"]
    for folder in folders:
        for each in names:
            path = folder
            try:
                for part in Path(each).parts:
                    alike = (x for x in path.iterdir() if x.name.lower() == part.lower())
                    path = path / part if (path / part).exists() else next(alike, path / part)
                if path.is_file():
                    return path.resolve()
            except (OSError, ValueError):
                continue
    return None


def line_naming(files: Files, name: str) -> Line:
    """Find the first line of code that has a name, for a message about it."""
    word = re.split(r"[ .\[]", name)[0]
    pattern = re.compile(rf"(?m)^(?:(?!//).)*?\b{re.escape(word)}\b")
    for each in files:
        if each.name and (found := pattern.search(each.text)):
            return each.line(each.text.count("\n", 0, found.start()) + 1)
    return next((each for each in files if each.name), files[0]).line(1)
