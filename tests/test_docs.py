"""The manual's examples run, and its links lead somewhere."""

import re
import sys
import types

import pytest

import gpuexp as gx
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page):
    """A block marked `py` is a sketch that needs the reader's own files or hardware."""
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.fixture
def tiny(monkeypatch):
    """The examples show real calls. Where they leave a size out, make it tiny."""

    def shrink(name, **defaults):
        real = getattr(gx, name)

        def call(subject, *arguments, **options):
            draws_a_scene = isinstance(subject, gx.Scene) or name == "sweep"
            return real(subject, *arguments, **(defaults if draws_a_scene else {}) | options)

        monkeypatch.setattr(gx, name, call)

    def shrink_scene(name, *defaults):
        real = getattr(gx.scenes, name)

        def call(*arguments, **options):
            scene = real(*arguments, **options) if arguments or options else real(*defaults)
            scene.shadow_size = 64
            return scene

        monkeypatch.setattr(gx.scenes, name, call)

    for name in ("compare", "sweep", "tune"):
        shrink(name, size=(64, 36), times=[0], trials=3)
    shrink("explore", size=(160, 90))
    shrink_scene("city", 20, 2)
    shrink_scene("drive", 8)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples(page, tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "example", module := types.ModuleType("example"))
    for number, code in enumerate(examples(page), 1):
        exec(compile(code, f"{page.name}, example {number}", "exec"), vars(module))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(
        r"\]\(([^):#]*)(?:#([^)]+))?\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
