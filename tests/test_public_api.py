"""Every public name, signature, column and pass name is a promise.

After adding one on purpose: python -m tests.test_public_api > tests/fixtures/public_api.txt
"""

import inspect
import re
from collections import ChainMap
from functools import cached_property

import pygfx as gfx

import gpuexp as gx
from gpuexp import graph
from gpuexp._engine.graph.frame import _BuiltOnTop
from gpuexp._engine.graph.frame_data import FrameData
from gpuexp._notebook.viewport import Viewport
from tests import stage
from tests.engine.pipeline.points_lines.kit import points
from tests.support import ROOT

# Users get these objects from gpuexp, and never make them.
NOT_MADE_BY_USERS = (gx.Error, gx.Frame, gx.FrameContext, gx.Results, gx.Technique, Viewport)


def signature(function):
    whole = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in whole.parameters.values()]
    return str(inspect.Signature([each for each in bare if each.name != "self"]))


def names(module, prefix=""):
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from names(value, f"{name}.")
        else:
            yield from with_members(prefix + name, value)


def with_members(name, value):
    yield name + ("" if value in NOT_MADE_BY_USERS else signature(value))
    classes = [value, *([FrameData] if value is gx.Frame else [])] if inspect.isclass(value) else []
    for member, held in sorted(ChainMap(*map(vars, classes)).items()):
        if member.startswith("_"):
            continue
        held = getattr(value, member) if isinstance(held, _BuiltOnTop) else held
        if isinstance(held, property | cached_property):
            yield f"{name}.{member}"
        elif inspect.isfunction(held):  # Bound, as not every one calls its first argument self.
            yield f"{name}.{member}{signature(held.__get__(value))}"
        elif isinstance(held, classmethod | staticmethod):
            yield f"{name}.{member}{signature(getattr(value, member))}"


class HalfLighting:
    def apply(self, frame):
        return frame.scaled("lighting", 0.5)


def strings():
    overlay = gx.Card(0, 0, 12, 12, fill="#fff", radius=3, clip=True, blur=1, text="a")
    scene = stage.staged(
        stage.box(gfx.MeshStandardMaterial(emissive="#f80")),
        stage.sheet(gfx.MeshBasicMaterial(opacity=0.5, alpha_mode="blend")),
        stage.box(gfx.MeshBasicMaterial(wireframe=True)),
        *(points([(0, 0, 0)], gfx.PointsMaterial(depth_write=x)) for x in (True, False)),
        lights=[stage.sun(shadow=True), gfx.PointLight(distance=2)],
        fog=gx.Fog(steps=2),
        bloom=1,
        motion_blur=1,
        probe=(0, 2, 0),
        overlay=overlay,
        shadow_size=16,
        tone_mapping="neutral",
    )
    arms = {
        "baseline": [],
        "all": [gx.Batching(), gx.TaskAtlas(), gx.ShadingRate("motion", debug=True)],
        "layer": [gx.TaskAtlas(show=0)],
        "scaled": [HalfLighting()],
        "supersampled": [gx.Supersample()],
        "temporal": [gx.TemporalAA()],
        "lit": [gx.ClusteredLights(), gx.ShadowCache()],
        "multisampled": [gx.Msaa(), gx.TemporalAA()],
        "visibility": [gx.VisibilityBuffer()],
    }
    results = gx.compare(scene, arms, size=(16, 16), trials=1, progress=False)
    tables = {name: getattr(results, name) for name in ("frames", "passes", "batches")}
    for name, table in (tables | {"summary": results.summary()}).items():
        yield from (f"column {name}.{column}" for column in table.columns)
    yield from (f"meta {key}" for key in sorted(results.meta))
    yield from (f"pass {name}" for name in sorted(set(results.passes["pass_name"])))


def public_api():
    in_graph = (f"graph.{name}" for name in graph.__all__)
    return [*names(gx), *in_graph, *with_members("Viewport", Viewport), *strings()]


def promised():
    return (ROOT / "tests/fixtures/public_api.txt").read_text(encoding="utf-8").splitlines()


def test_the_public_api_is_as_promised():
    assert public_api() == promised()


def test_the_manual_lists_the_promised_pass_names():
    page = (ROOT / "docs/reference/counters.md").read_text(encoding="utf-8")
    table = page.partition("## Pass names")[2].partition("\n## ")[0]
    cells = re.findall(r"^\| (.*?) \|", table, re.MULTILINE)
    listed = [f"pass {name}" for cell in cells for name in re.findall("`(.*?)`", cell)]
    assert sorted(listed) == [line for line in promised() if line.startswith("pass ")]


if __name__ == "__main__":
    print(*public_api(), sep="\n")
