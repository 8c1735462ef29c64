"""Only compat.py uses wgpu's private names."""

import re
from pathlib import Path

import pytest

import gpuexp as gx
from gpuexp._engine.gpu.compat import PassDescriptor
from gpuexp._engine.gpu.device import gpu, translated_errors

# Its handles and waits, an undocumented mode, and its back end but for the documented extras.
# `_wgpu_object` is pygfx's.
PRIVATE = re.compile(
    r"(?<!\bself)\._(internal|poll|device)|\b(device|queue|encoder|texture|adapter)\._(?!wgpu)"
    r"|NOSYNC|(?<!\")\bwgpu\.(_|backends(?!\S+ import extras))"
)


def test_no_other_file_uses_wgpus_private_names():
    files = Path(gx.__file__).parent.rglob("*.py")
    assert {each.name for each in files if PRIVATE.search(each.read_text("utf-8"))} == {"compat.py"}


def test_an_error_in_a_pass_that_is_begun_natively_is_raised():
    encoder = gpu().device.create_command_encoder()
    compute_pass = PassDescriptor().begin(encoder, None)
    compute_pass.dispatch_workgroups(1)
    compute_pass.end()
    with pytest.raises(gx.Error, match="pipeline"), translated_errors():
        encoder.finish()
