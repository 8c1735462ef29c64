"""Shader files, includes, macros, the compile cache and compile errors."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import gpuexp as gx
from gpuexp._engine.graph import languages
from gpuexp._engine.shaders.slang import process
from tests.engine.graph.kit import two_boxes
from tests.engine.shaders.kit import glsl, hlsl, one_value, run, wgsl

LANGUAGES = {"hlsl": hlsl, "glsl": glsl, "wgsl": wgsl}


@pytest.fixture
def compiles(tmp_path, monkeypatch):
    """The requests that reach the compiler, from an empty cache."""
    asked, ask = [], process._ask
    monkeypatch.setenv("GPUEXP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(process, "_ask", lambda *given: asked.append(given[0]) or ask(*given))
    languages.translated.cache_clear()
    return asked


@pytest.mark.parametrize("language", LANGUAGES)
def test_defines_replace_a_shaders_own_in_every_file(language, tmp_path):
    (tmp_path / "Shared").mkdir()
    (tmp_path / "Shared" / "Sizes.h").write_text(
        "#ifndef SIZES\n#define SIZES\n#define A 1\n#define B 20\n#define FAST\n#endif"
    )
    body = """result[0] = 0u + A + B;
    #ifdef FAST
        result[0] += 100u;
    #elif A > 2
        result[0] += 300u;
    #endif"""
    path = tmp_path / f"kernel.{language}"
    path.write_text(LANGUAGES[language](body, '#include "shared\\sizes.h"\n' * 2))
    assert one_value(path) == 121
    shader = gx.Shader(path, defines={"A": 2, "B": 40})
    assert one_value(shader, gx.Defines(A=9, FAST=False), gx.Defines(A=3)) == 343


def test_wgsl_takes_bevys_directives():
    body = """#ifdef A
        result[0] = 1u;
    #else ifdef B
        result[0] = u32(9-#{B});
    #else
        result[0] = 3u; // #ifdef in a comment
    #endif
    #if C == 2 && !defined(A)
        result[0] += #C * 10u;
    #endif"""
    macros = {}, {"A": True, "C": 2}, {"A": False, "B": -4, "C": 2}
    assert [one_value(wgsl(body), gx.Defines(**each)) for each in macros] == [3, 1, 33]


def test_defines_reach_a_pass_and_an_override_from_anywhere_in_the_list():
    shade = "fn shade(pixel: Pixel) -> vec4f { return vec4f(#{RED}, 0.0, 0.0, 1.0); }"
    techniques = [gx.Pass("red", shade, reads=()), gx.Defines(RED=1.0, UNUSED=1)]
    for order in (techniques, techniques[::-1]):
        with gx.Renderer(two_boxes(), order, size=(8, 8)) as renderer:
            renderer.draw()
            assert (renderer.image() == [255, 0, 0, 255]).all()
            assert any("UNUSED changes nothing" in note for note in renderer.frame.notes)


def test_defines_are_values():
    steps = gx.Defines(STEPS=4, FAST=True).with_choices(STEPS=[2, 4])
    assert pickle.loads(pickle.dumps(steps)) == steps == gx.Defines(FAST=True, STEPS=4)
    assert gx.Defines(A=1) != gx.Defines(A=1.0)
    assert repr(steps) == "Defines(STEPS=4, FAST=True)"
    for wrong in ({"A": [1]}, {"A": "1\n#error"}, {"A": np.nan}, {"no name": 1}):
        with pytest.raises(gx.Error, match="macro"):
            gx.Defines(**wrong)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_files_as_editors_save_them(encoding, tmp_path):
    folder = tmp_path / "mes shaders é"
    folder.mkdir()
    texts = {
        "a b.hlsli": "#define SEVEN 3 + \\\n 4 // déjà",
        "Ké.HLSL": hlsl("result[0] = SEVEN;", '#include "a b.hlsli"'),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding, newline="\r\n")
    assert one_value(folder / "Ké.HLSL") == 7


def test_an_include_folder_and_an_edit_after_reading(tmp_path):
    (header := tmp_path / "value.h").write_text("#define VALUE 5")
    shader = gx.Shader(hlsl("result[0] = VALUE;", "#include <value.h>"), include=tmp_path)
    header.write_text("#define VALUE 6")
    assert one_value(shader) == 5
    assert shader.reload() and not shader.reload()
    assert one_value(shader) == 6


@pytest.mark.parametrize("language", LANGUAGES)
def test_an_error_names_the_file_and_the_line(language, tmp_path):
    broken = (
        "fn f() -> u32 { return absent; }" if language == "wgsl" else "uint f() { return absent; }"
    )
    (tmp_path / "part.inc").write_text(f"// first\n\n{broken}")
    path = tmp_path / f"main.{language}"
    path.write_text(LANGUAGES[language]("result[0] = f();", '#include "part.inc"'))
    with pytest.raises(gx.Error, match=r"part\.inc, line 3: .*absent") as raised:
        one_value(path, gx.Defines(f="f"))
    assert broken in str(raised.value)
    path.write_text(LANGUAGES[language]("", '#include "missing.inc"'))
    with pytest.raises(gx.Error, match=r"main\.\w+, line [12]: .*include="):
        one_value(path)


@pytest.mark.parametrize(
    ("source", "bind", "message"),
    [
        (hlsl("result[0] = 1"), {}, r"line [45]: .*;"),
        (hlsl("result[0] = A;", "cbuffer C { uint A; };"), {}, "line 1: give a value for 'A'"),
        (hlsl("result[0] = A;", "cbuffer C { uint A; };"), {"A": 0.5}, "line 1: .*cannot hold 0.5"),
        (hlsl("result[0] = A;", "cbuffer C { uint A; };"), {"C": {"B": 1}}, "no member 'B'"),
        (hlsl("result[0] = 1;"), {"Result": "result"}, "no variable 'Result'; it uses: 'result'"),
        (
            hlsl("result[0] = x[0];", "StructuredBuffer<float> x;"),
            {"x": np.zeros(1, "u4")},
            "float32",
        ),
        (hlsl("InterlockedAdd(x[uint2(0, 0)], 1);", "RWTexture2D<uint> x;"), {}, "line 4: WebGPU"),
        (hlsl("result[0] = f(3);", "uint f(uint n) { return n ? f(n - 1) : 0; }"), {}, "recurs"),
        (
            hlsl("").replace("main", "a") + "[numthreads(1, 1, 1)] void b() {}",
            {},
            "a, b; give entry=",
        ),
        (glsl("result[0] = 1u;").replace("x = 1", "x = 1024, local_size_y = 1024"), {}, "limit"),
        (Path("absent.hlsl"), {}, "cannot read the shader"),
        ("blur.hlsl", {}, "a file's Path"),
    ],
)
def test_mistakes_are_explained(source, bind, message):
    with pytest.raises(gx.Error, match=message):
        run(source, 1, bind=bind, result=np.zeros(1, "u4"))


def test_a_compiler_that_dies_or_hangs_ends_nothing_else(compiles, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(process, "_MAX_SECONDS", 0)
        process._stop()
        with pytest.raises(gx.Error, match="crashed on this shader, or hung"):
            one_value(glsl("result[0] = 8u;"))
    assert one_value(glsl("result[0] = 8u;")) == 8


def test_a_variant_is_compiled_once_and_then_needs_no_compiler(compiles, monkeypatch, tmp_path):
    kernel = gx.Compute("fill", glsl("result[0] = N;"), threads=1)
    results = gx.sweep(
        lambda count: gx.Arrays(result=np.zeros(count, "u4")),
        {f"{each}": [kernel, gx.Defines(N=each)] for each in (1, 2, 3)},
        over={"count": [1, 2]},
        trials=1,
        progress=False,
    )
    assert results.summary()["max_error"].tolist() == [0, 1, 2] * 2
    assert len(compiles) == 3

    for damaged in (tmp_path / "cache" / "shaders").iterdir():
        damaged.write_text(damaged.read_text()[:-9])
    languages.translated.cache_clear()
    assert one_value(glsl("result[0] = N;"), gx.Defines(N=3)) == 3

    languages.translated.cache_clear()
    monkeypatch.setattr(process, "_libraries", lambda: None)
    assert one_value(glsl("result[0] = N;"), gx.Defines(N=3)) == 3
    with pytest.raises(gx.Error, match='Install the slang extra: pip install "slangpy'):
        one_value(glsl("result[0] = N;"), gx.Defines(N=4))
