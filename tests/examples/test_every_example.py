"""What all the examples have in common."""

import ast
import dataclasses
import importlib
import runpy

import pytest

import gpuexp as gx
from tests.engine.graph.kit import two_boxes
from tests.support import ROOT

PATHS = sorted((ROOT / "examples").glob("*.py"))
every = pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)


def techniques_of(path):
    names = vars(importlib.import_module(f"examples.{path.stem}")).values()
    return [each for each in names if isinstance(each, type) and hasattr(each, "apply")]


@every
def test_it_uses_public_names_only(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            imported = [(each.name, each.asname) for each in node.names]
            assert imported in ([("gpuexp", "gx")], [("numpy", "np")], [("pygfx", "gfx")])
        elif isinstance(node, ast.ImportFrom):
            assert node.module == "dataclasses"
        elif isinstance(node, ast.Attribute):
            assert not node.attr.startswith("_")
            assert getattr(node.value, "id", "") != "gx" or node.attr in gx.__all__


@every
def test_its_techniques_are_frozen_and_the_manual_names_them(path):
    manual = (ROOT / "docs/guides/writing-a-technique.md").read_text(encoding="utf-8")
    assert techniques_of(path) and f"../examples/{path.name}" in manual
    for technique in techniques_of(path):
        assert f"`{technique.__name__}" in manual
        with pytest.raises(dataclasses.FrozenInstanceError):
            technique().anything = 1


@every
def test_it_runs_as_a_script(path, monkeypatch, capsys):
    """The scenes and the measurement are the real ones, made small."""

    def compare(subject, arms, real=gx.compare, **options):
        if isinstance(subject, gx.Scene):
            subject.shadow_size, options = 64, {"size": (32, 24)}
        return real(subject, arms, trials=1, **options)

    monkeypatch.setattr(gx, "compare", compare)
    for name in ("city", "drive"):
        monkeypatch.setattr(gx.scenes, name, lambda *_: two_boxes())
    runpy.run_path(str(path), run_name="__main__")
    printed = capsys.readouterr().out
    assert "95% interval" in printed or " stops\n" in printed


@pytest.mark.parametrize(
    "technique",
    [each for path in PATHS if path.stem != "reductions" for each in techniques_of(path)],
)
def test_a_scene_of_cards_is_drawn_with_a_note(technique):
    with gx.Renderer(gx.scenes.cards(2), [technique()], size=(32, 24)) as renderer:
        renderer.draw()
        assert renderer.frame.notes
