"""Runs Slang's compilers in a process of their own, so that a crash in one ends nothing else.

This is a script that needs only the standard library. Its argument is slangpy's folder. It reads a
request from each line of its input, and answers with a line, both in JSON. slangpy's Python API
needs a GPU device, so the C API of its libraries is called.
"""

import ctypes
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint32, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

_LANGUAGE_VERSION = 2025
_STAGES = {"vertex": 1, "fragment": 5, "compute": 6}
_DEBUG_LEVELS = {"lines": 1, "declarations": 3}  # SLANG_DEBUG_INFO_LEVEL_MINIMAL and _MAXIMAL
_Output = ctypes.CFUNCTYPE(None, c_void_p, c_size_t, c_void_p)


class _GlslangRequest(ctypes.Structure):
    """glslang_CompileRequest_1_1, of Slang's slang-glslang.h."""

    _fields_ = (
        *(("size", c_size_t), ("path", c_char_p), ("begin", c_void_p), ("end", c_void_p)),
        *(("on_message", _Output), ("message_data", c_void_p)),
        *(("on_code", _Output), ("code_data", c_void_p)),
        *(("stage", c_int), ("action", c_int), ("optimization", c_int), ("debug", c_int)),
        *(("target", c_char_p), ("version", c_int * 3)),
    )


@cache
def _library(name: str) -> ctypes.CDLL:
    found = Path(sys.argv[1]).glob(f"*slang-{name}*")
    return ctypes.CDLL(str(next(x for x in found if x.suffix not in (".lib", ".a", ".pdb"))))


def _call(name: str, result: Any, *arguments: Any) -> Any:
    function = getattr(_library("compiler"), name)
    function.restype = result
    return function(*arguments)


@cache
def _session(glsl: bool) -> c_void_p:
    # SlangGlobalSessionDesc: its size, the API's version, the language's, and enableGLSL.
    description, session = (c_uint32 * 20)(80, 0, _LANGUAGE_VERSION, glsl), c_void_p()
    _call("slang_createGlobalSession2", c_int, description, byref(session))
    return session


def _blob(function: str, *arguments: Any) -> bytes:
    """Call a function that gives an ISlangBlob, and return its bytes."""
    blob = c_void_p()
    if _call(function, c_int, *arguments, byref(blob)) < 0 or not blob:
        return b""
    methods = ctypes.cast(blob, ctypes.POINTER(ctypes.POINTER(c_void_p)))[0]
    release, start, size = (
        ctypes.CFUNCTYPE(result, c_void_p)(methods[index])
        for index, result in ((2, c_uint32), (3, c_void_p), (4, c_size_t))
    )
    content = ctypes.string_at(start(blob), size(blob))
    release(blob)
    return content


def _channels(layout: c_void_p) -> Iterator[tuple[str, int]]:
    """Yield how many numbers each texture's or typed buffer's element has. SPIR-V omits that."""

    def part(name: str, *arguments: Any) -> c_void_p:
        return c_void_p(_call(f"spReflection{name}", c_void_p, *arguments))

    for index in range(_call("spReflection_GetParameterCount", c_uint32, layout)):
        variable = part("VariableLayout_GetVariable", part("_GetParameterByIndex", layout, index))
        if element := part("Type_GetResourceResultType", part("Variable_GetType", variable)):
            name = _call("spReflectionVariable_GetName", c_char_p, variable) or b""
            yield name.decode(), _call("spReflectionType_GetColumnCount", c_uint32, element) or 1


def slang(arguments: list[str]) -> tuple[bytes, bytes, bytes]:
    """Compile as slangc does with these arguments. Return the SPIR-V, reflection and messages."""
    session = _session("-allow-glsl" in arguments)
    request = c_void_p(_call("spCreateCompileRequest", c_void_p, session))
    words = (c_char_p * len(arguments))(*(each.encode() for each in arguments))
    status = _call("spProcessCommandLineArguments", c_int, request, words, len(words))
    code = reflection = b""
    if status >= 0 and _call("spCompile", c_int, request) >= 0:
        if "-entry" in arguments:
            code = _blob("spGetTargetCodeBlob", request, 0)
        layout = c_void_p(_call("spGetReflection", c_void_p, request))
        described = json.loads(_blob("spReflection_ToJson", layout, request), strict=False)
        reflection = json.dumps(described | {"channels": dict(_channels(layout))}).encode()
    messages = _call("spGetDiagnosticOutput", c_char_p, request) or b""
    _call("spDestroyCompileRequest", None, request)
    return code, reflection, messages


def glslang(arguments: list[str]) -> tuple[bytes, bytes, bytes]:
    """Compile a stage's GLSL with the reference compiler, which Slang ships."""
    stage, debug, text = arguments
    source, code, messages = (
        ctypes.create_string_buffer(text.encode(errors="replace")),
        bytearray(),
        bytearray(),
    )
    request = _GlslangRequest(
        size=ctypes.sizeof(_GlslangRequest),
        path=b"source",
        begin=ctypes.addressof(source),
        end=ctypes.addressof(source) + len(source) - 1,
        on_message=_Output(lambda data, size, _: messages.extend(ctypes.string_at(data, size))),
        on_code=_Output(lambda data, size, _: code.extend(ctypes.string_at(data, size))),
        stage=_STAGES[stage],
        debug=_DEBUG_LEVELS[debug],
        version=(1, 3, 0),
    )
    has_failed = _library("glslang").glslang_compile_1_1(byref(request))
    return b"" if has_failed else bytes(code), b"", bytes(messages)


def serve() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # The compilers print too.
    for line in sys.stdin:
        compiler, arguments, files = json.loads(line)
        with tempfile.TemporaryDirectory(prefix="gpuexp-") as folder, chdir(folder):
            for name, text in files.items():
                Path(name).parent.mkdir()
                Path(name).write_text(text, "utf-8", errors="replace")
            code, *texts = {"slang": slang, "glslang": glslang}[compiler](arguments)
        answer = [code.hex(), *(each.decode(errors="replace") for each in texts)]
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    serve()
