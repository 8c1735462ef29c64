"""Compiles one stage of a source to SPIR-V, and turns a compiler's refusal into the user's error.

Slang compiles HLSL and Slang. GLSL goes to glslang, the reference compiler, which Slang ships and
which holds to Vulkan's rules. What breaks only those, as OpenGL's loose uniforms do, goes to Slang.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, Literal

from ...._errors import ArgumentError
from ..parse import Line
from ..source import IMPORT, INCLUDE, Files, Language, line_naming, lines_without
from ..spirv.module import Position
from ..spirv.translate import COUNTER_SUFFIX, Compiled
from .process import Answer, CompilerCrash, run

MacroTexts = Mapping[str, str | None]
Dialect = Language | Literal["webgl"]  # whose GLSL starts each variable as zeros

_FLAGS = "-target spirv -O0 -g1 -ignore-capabilities"
_SLANG_ERROR = re.compile(r"(?m)^(?:fatal |internal )?error(?:\[\w+\])?: (.*)((?:\n(?![a-z]).*)*)")
_GLSLANG_ERROR = re.compile(r"(?m)^ERROR: (?:[^:\n]*:(\d+): )?(.*)")
_ONLY_FOR_VULKAN = re.compile(
    r"requires layout\(binding|require layout\(binding|requires location|non-opaque uniform"
    r"|gl_(Vertex|Instance)ID|for SPIR-V require|SPIR-V does not support the compat"
)
_USUAL_ENTRIES = {
    "compute": r"main|CSMain",
    "vertex": r"(?i:(main_?)?(vs|vert|vertex)(_?main)?)|main",
    "fragment": r"(?i:(main_?)?(ps|fs|frag|fragment|pixel)(_?main)?)|main",
}
_PACK_MATRIX = re.compile(r"(?m)^\s*#\s*pragma\s+pack_matrix\s*\(\s*(row|column)_major")
_MINIMUM_PRECISION = re.compile(r"\b(min1[026](float|int|uint)((?:[1-4](?:x[1-4])?)?))\b")
_COUNTING = re.compile(r"\b(\w+)[ \t]*\.[ \t]*(In|De)crementCounter[ \t]*\([ \t]*\)")
_COUNT = """uint gx_count(RWStructuredBuffer<uint> counter, int step) {
    uint before; InterlockedAdd(counter[0], uint(step), before); return before + uint(min(step, 0));
}"""
_MAX_LINES = 500_000
_NOT_FOUND = "GX_NOT_FOUND"
_INCLUDE_ADVICE = "give its folder to gx.Shader as include="


def compile_stage(
    files: Files, language: Dialect, macros: MacroTexts, stage: str, entry: str | None
) -> Compiled:
    try:
        if language == "glsl" or language == "webgl":
            return _glsl(files, macros, stage, is_webgl=language == "webgl")
        return _slang(
            files, language, macros, stage, entry or _entry(files, language, macros, stage)
        )
    except CompilerCrash:
        name = line_naming(files, "").file
        raise ArgumentError(f"{name}: Slang's compiler crashed on this shader, or hung") from None


def has_entry(files: Files, language: Language, macros: MacroTexts, stage: str) -> bool:
    """Tell whether a source seems to define a stage, whose entry point has not been named."""
    return language == "glsl" or bool(_entries(files, language, macros, stage))


def _entries(files: Files, language: Language, macros: MacroTexts, stage: str) -> list[str]:
    answer = _run_slang(files, language, macros, ["-no-codegen"])
    listed = json.loads(answer.reflection).get("entryPoints", ())
    marked = [each["name"] for each in listed if each["stage"] == stage]
    usual = (re.findall(rf"\w[ \t]+({_USUAL_ENTRIES[stage]})\s*\(", each.text) for each in files)
    named = [x if isinstance(x, str) else x[0] for each in usual for x in each]
    return marked or list(dict.fromkeys(named))[:1]


def _entry(files: Files, language: Language, macros: MacroTexts, stage: str) -> str:
    found, name = _entries(files, language, macros, stage), files[0].name
    if "main" in found:  # as in other compilers
        return "main"
    if len(found) > 1:
        raise ArgumentError(f"{name} has the {stage} functions {', '.join(found)}; give entry=")
    if not found:
        mark = "[numthreads]" if stage == "compute" else f'[shader("{stage}")]'
        raise ArgumentError(f"{name} has no {stage} function that is marked {mark}; give entry=")
    return found[0]


def _slang(
    files: Files, language: Language, macros: MacroTexts, stage: str, entry: str
) -> Compiled:
    answer = _run_slang(files, language, macros, ["-entry", entry, "-stage", stage])
    reflection, is_glsl = json.loads(answer.reflection), language == "glsl"
    (described,) = (each for each in reflection["entryPoints"] if each["name"] == entry)
    inputs, result = described.get("parameters", []), described.get("result", {})
    shapes = {x.get("name"): x["type"].get("baseShape") for x in reflection["parameters"] + inputs}
    return Compiled(
        stage,
        answer.code,
        lru_cache(partial(_line_at, files)),
        partial(line_naming, files),
        entry,
        has_row_vectors=not is_glsl,
        channels=reflection["channels"],
        byte_addressed=frozenset(x for x, shape in shapes.items() if shape == "byteAddressBuffer"),
        input_keys=dict(_semantics(inputs, "varyingInput")),
        output_keys=dict(_semantics([*inputs, result], "varyingOutput")),
        links_by_name=is_glsl,
    )


def _semantics(fields: Sequence[Any], kind: str, start: int = 0) -> Iterator[tuple[int, str]]:
    """Yield the location and the semantic of each varying, as Direct3D joins stages by those."""
    for each in fields:
        for binding in each.get("bindings") or [each.get("binding", {})]:
            if binding.get("kind") != kind:
                continue
            location = start + binding["index"]
            if "fields" in each["type"]:
                yield from _semantics(each["type"]["fields"], kind, location)
            elif name := each.get("semanticName"):
                for offset in range(binding.get("count", 1)):
                    yield location + offset, f"{name}{each.get('semanticIndex', 0) + offset}"


def _run_slang(
    files: Files, language: Language, macros: MacroTexts, arguments: list[str]
) -> Answer:
    """Slang reads copies of the files, in which each `#include` names the copy."""

    def path(index: int) -> str:
        name = re.sub(r"[^\w.]", "_", files[index].name, flags=re.ASCII)
        return f"gx{index}/{name if index else f'source.{language}'}"

    copies = {}
    for index, file in enumerate(files):
        lines = list(lines_without(file, macros))
        for at, target in file.includes:
            if found := INCLUDE.match(line := lines[at]) or IMPORT.match(line):
                start, end = found.span("file")
                lines[at] = f'{line[:start]}"../{path(target)}"{line[end:]}'
        copies[path(index)] = "\n".join(lines) + "\n"
    copies = _with_counters(copies)
    flags = [*_FLAGS.split(), "-allow-glsl" if language == "glsl" else "-fvk-use-dx-layout"]
    flags += _for_directx(files)
    flags += [f"-D{name}={text}" for name, text in macros.items() if text is not None]
    answer = run("slang", [path(0), *flags, *arguments], copies)
    if answer.code or ("-entry" not in arguments and answer.reflection):
        return answer
    found = _SLANG_ERROR.search(answer.messages)
    headline, details = found.groups() if found else (answer.messages.strip(), "")
    remark = re.search(r"\^+-* (.+)", details)
    message = re.sub(r"(\S*/)?gx\d+/", "", remark[1] if remark else headline)
    if "include file" in headline or "cannot open file" in headline:
        message += f"; {_INCLUDE_ADVICE}"
    if place := re.search(r"--> (.*):(\d+):\d+", details):
        raise _line_at(files, (place[1], int(place[2]))).error(message)
    raise ArgumentError(f"{line_naming(files, '').file}: {message}")


def _for_directx(files: Files) -> list[str]:
    """Return flags for what Direct3D's compilers know and Slang does not."""
    whole = "\n".join(each.text for each in files)
    orders = set(_PACK_MATRIX.findall(whole)) or {"column"}
    if len(orders) > 1:
        raise line_naming(files, "pack_matrix").error(
            "one #pragma pack_matrix holds for all of a shader; mark the others row_major or "
            "column_major"
        )
    types = {
        f"-D{name}={'half' if kind == 'float' else kind}{shape}"
        for name, kind, shape in _MINIMUM_PRECISION.findall(whole)
        if not re.search(rf"#\s*define\s+{name}\b|typedef.*\b{name}\s*;", whole)
    }
    return [f"-matrix-layout-{orders.pop()}-major", *sorted(types)]


def _with_counters(copies: dict[str, str]) -> dict[str, str]:
    """Give each buffer that is counted a buffer for that, as Slang crashes on IncrementCounter."""
    whole = "\n".join(copies.values())
    names = dict.fromkeys(name for name, _ in _COUNTING.findall(whole))
    counted = [x for x in names if re.search(rf"RWStructuredBuffer\s*<.*>\s*{x}\s*[:;]", whole)]

    def call(found: re.Match[str]) -> str:
        step = 1 if found[2] == "In" else -1
        return f"gx_count({found[1]}{COUNTER_SUFFIX}, {step})" if found[1] in counted else found[0]

    if not counted:
        return copies
    copies = {path: _COUNTING.sub(call, text) for path, text in copies.items()}
    declared = (f"RWStructuredBuffer<uint> {name}{COUNTER_SUFFIX};" for name in counted)
    copies[next(iter(copies))] += "\n".join(["", *declared, _COUNT])
    return copies


def _line_at(files: Files, position: Position) -> Line:
    found = re.search(r"gx(\d+)[/\\][^/\\]*$", position[0])
    return files[int(found[1])].line(position[1]) if found else files[0].line(1)


def _glsl(files: Files, macros: MacroTexts, stage: str, *, is_webgl: bool) -> Compiled:
    if not is_webgl and _asks_for(files, stage.upper()):
        macros = {**macros, stage.upper(): "1"}
    lines = _flattened(files, macros)
    debug = "declarations" if is_webgl else "lines"
    answer = run("glslang", [stage, debug, "".join(f"{text}\n" for text, _ in lines)], {})

    def line_at(position: Position) -> Line:
        return lines[min(max(position[1], 1), len(lines)) - 1][1]

    if answer.code:
        return Compiled(stage, answer.code, line_at, partial(line_naming, files))
    found = _GLSLANG_ERROR.search(answer.messages)
    number, message = found.groups() if found else ("", answer.messages)
    if _ONLY_FOR_VULKAN.search(message) and not is_webgl:
        return _slang(files, "glsl", macros, stage, "main")
    message = re.sub(r"^'(#error)?' : +", "", message.strip())
    if message == _NOT_FOUND:
        message = f"cannot find the included file; {_INCLUDE_ADVICE}"
    elif "No function definition" in message:
        absent = re.search(r"found: *\n\s*(\w+)", answer.messages)
        name = absent[1] if absent else "a function"
        raise line_naming(files, name).error(
            f"{name} is never defined with the parameters it needs"
        )
    if number and (line := line_at(("", int(number)))).file:
        raise line.error(message)
    raise ArgumentError(f"{line_naming(files, '').file}: {message}")


def _asks_for(files: Files, macro: str) -> bool:
    """One file can hold both stages, under `#ifdef VERTEX` and `#ifdef FRAGMENT`."""
    pattern = re.compile(rf"#\s*(el)?if.*\b{macro}\b")
    return any(pattern.search(each.text) for each in files) and not any(
        re.search(rf"#\s*define\s+{macro}\b", each.text) for each in files
    )


def _flattened(files: Files, macros: MacroTexts) -> list[tuple[str, Line]]:
    """Join GLSL into one text, as glslang includes nothing. Each line comes with its origin."""
    version, lines = ("#version 450", files[0].line(1)), list[tuple[str, Line]]()

    def add(index: int, outer: tuple[int, ...]) -> None:
        nonlocal version
        file, includes, guard = files[index], dict(files[index].includes), ""
        for at, text in enumerate(lines_without(file, macros)):
            line, found = Line(file.name, at + 1, text, by_user=True), INCLUDE.match(text)
            if len(lines) > _MAX_LINES:
                raise line.error(f"with what it includes, this has over {_MAX_LINES:,} lines")
            if re.match(r"\s*#\s*version\b", text):
                version = version if outer else (text, line)
            elif re.match(r"\s*#\s*pragma\s+once\b", text):
                guard = f"GX_INCLUDED_{index}"
                lines.extend([(f"#ifndef {guard}", line), (f"#define {guard}", line)])
            elif not found or "define" in text[: found.start("file")]:
                lines.append(("" if re.match(r"\s*#\s*line\b", text) else text, line))
            elif at not in includes:
                lines.append((f"#error {_NOT_FOUND}", line))
            elif includes[at] not in (*outer, index):
                add(includes[at], (*outer, index))
        lines.extend([("#endif", file.line(1))] * bool(guard))

    add(0, ())
    # glslang refuses NAME() for a macro of one parameter, which C and browsers allow.
    unary = re.findall(r"#\s*define\s+(\w+)\(\s*\w+\s*\)", "\n".join(text for text, _ in lines))
    if unary:
        empty = re.compile(rf"\b({'|'.join(unary)})\s*\(\s*\)")
        lines = [(x if "define" in x else empty.sub(r"\1(GX_NOTHING)", x), at) for x, at in lines]
        macros = {**macros, "GX_NOTHING": ""}
    defined = [f"#define {name} {text}" for name, text in macros.items() if text is not None]
    return [version, *((text, Line("the macros", 1, text, True)) for text in defined), *lines]
