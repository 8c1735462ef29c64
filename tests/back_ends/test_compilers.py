"""Every shader goes through Tint, and through naga to MSL and to HLSL."""

import json
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from gpuexp._engine.gpu.device import DEFAULT_LIMITS
from gpuexp._engine.shaders.compose import RENAMED
from tests.back_ends.shaders import all_shaders, composed, roomy_shaders
from tests.support import ROOT

HERE = Path(__file__).parent

LATE_DERIVATIVE = """
@fragment fn main(@location(0) x: f32) -> @location(0) vec4f {
    if x > 0.0 { return vec4f(); }
    return vec4f(dpdx(x));
}"""
DOUBLES = """
@group(0) @binding(0) var<storage, read_write> x: f64;
@compute @workgroup_size(1) fn main() { x *= 2.0; }"""


@pytest.fixture(scope="module")
def shaders():
    return all_shaders()


@pytest.fixture(scope="module")
def roomy():
    return roomy_shaders()


def refused(shaders, *flags):
    """For each shader, what each compiler that refuses it says."""
    if not (HERE / "node_modules").is_dir():
        pytest.skip("the compilers need `make tools`")
    command, given = ["node", HERE / "compile.mjs", *flags], json.dumps(shaders)
    return json.loads(subprocess.check_output(command, input=given, text=True, timeout=600))


def assert_accepted(shaders, *flags):
    faults = [
        f"{compiler} refuses {name}:\n{message}"
        for name, messages in refused(shaders, *flags).items()
        for compiler, message in messages.items()
    ]
    assert not faults, "\n\n".join([f"{len(faults)} faults, such as these", *faults[:5]])


def test_every_shader_is_accepted(shaders):
    assert_accepted(shaders)


def test_those_of_larger_devices_are_accepted(roomy):
    wide = {name: code for name, code in roomy.items() if re.search(r"\b[iu]64\b", code)}
    assert 0 < len(wide) < len(roomy)
    assert_accepted(wide, "--64-bit")
    assert_accepted({name: code for name, code in roomy.items() if name not in wide})


def test_each_compiler_refuses_what_it_should():
    found = refused({"derivative": LATE_DERIVATIVE, "doubles": DOUBLES, "no WGSL": "fn"})
    assert list(found["derivative"]) == ["Tint"] and "uniform" in found["derivative"]["Tint"]
    assert list(found["doubles"]) == ["Tint", "MSL"]
    assert list(found["no WGSL"]) == ["Tint", "MSL", "HLSL"]
    assert list(refused({"no WGSL": "fn"}, "--64-bit")["no WGSL"]) == ["HLSL"]


def test_no_shader_binds_more_than_webgpus_default_limits():
    """Drawing shows this for each technique alone. Here they are together too."""
    kinds = {"uniform": "uniform-buffers", "storage": "storage-buffers"}
    kinds |= {"texture": "sampled-textures", "storage_texture": "storage-textures"}
    for name, shader in composed():
        counts = Counter(
            (stage, kinds.get(each.kind, "samplers"))
            for each in shader.variables
            for stage in each.stages
        )
        for (stage, kind), count in counts.items():
            assert count <= DEFAULT_LIMITS[f"max-{kind}-per-shader-stage"], (name, stage, kind)


def test_every_wgsl_file_is_in_some_shader(shaders, roomy):
    """If one is not, add the setting that brings it in to `arms.listed` or `shaders._cases`."""
    distinct = {line for code in [*shaders.values(), *roomy.values()] for line in code.splitlines()}
    seen = RENAMED.sub("", "\n".join(distinct))
    unseen = []
    for path in (ROOT / "gpuexp").rglob("*.wgsl"):
        # The lines of functions, but for those that composing rewrites to call a hook.
        lines = re.findall(
            r"^(?:fn | {4})(?!.*(?:hooked|standard)_).*", path.read_text("utf-8"), re.M
        )
        unseen += [
            f"{path.relative_to(ROOT)}: {each}" for each in lines if each.strip() not in seen
        ][:1]
    assert not unseen
