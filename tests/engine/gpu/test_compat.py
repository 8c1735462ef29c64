"""Only compat.py uses wgpu's private names."""

import re
from pathlib import Path

import gpuexp as gx

# Its handles and waits, an undocumented mode, and its back end but for the documented extras.
PRIVATE = re.compile(
    r"(?<!\bself)\._(internal|poll|device)|\b(device|queue|encoder|texture|adapter)\._|NOSYNC"
    r"|(?<!\")\bwgpu\.(_|backends(?!\S+ import extras))"
)


def test_no_other_file_uses_wgpus_private_names():
    files = Path(gx.__file__).parent.rglob("*.py")
    assert {each.name for each in files if PRIVATE.search(each.read_text("utf-8"))} == {"compat.py"}
