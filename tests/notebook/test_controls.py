"""Controls made from a technique's fields, and the code that reproduces them."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Literal

import ipywidgets as widgets
import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from tests.notebook.front_end import SIZE, FrontEnd, drive, sliding_scene, small_scene, until
from tests.support import assert_same_image, share_differing


class Kernel(Enum):
    BOX = 1
    TENT = 2


@dataclass(frozen=True)
class Everything:
    order: Literal["near", "far"] | None = "near"
    kernel: Kernel = Kernel.TENT
    flip: bool = False
    taps: int = field(default=4, metadata={"range": (1, 16)})
    scale: float = field(default=2, metadata={"range": (0.25, 1)})
    bias: "float" = 0.1
    label: str = "no control"
    table: object = field(default_factory=lambda: np.eye(2), compare=False)
    _hidden: int = 0

    def __post_init__(self):
        if self.bias < 0:
            raise ValueError("bias is negative")

    def apply(self, frame):
        return frame


class Plain:
    def apply(self, frame):
        return frame


@drive
async def test_each_kind_of_field_gets_its_control():
    front = FrontEnd(None, [Everything(), Plain()])
    first, second = (each.children[:-1] for each in front.panel.switches.children)
    assert {each.description: type(each) for each in first[1:]} == {
        "order": widgets.Dropdown,
        "kernel": widgets.Dropdown,
        "flip": widgets.Checkbox,
        "taps": widgets.IntSlider,
        "scale": widgets.FloatSlider,
        "bias": widgets.FloatText,
    }
    assert len(second) == 1
    assert (front.control("scale").value, front.control("scale").max) == (2, 2)

    front.choose("order", "default")
    front.choose("kernel", "box")
    for name, value in {"flip": True, "taps": 9, "scale": 0.5, "bias": 3.0}.items():
        front.control(name).value = value
    assert front.view.techniques[0] == Everything(None, Kernel.BOX, True, 9, 0.5, 3.0)


@drive
async def test_a_refused_value_is_explained_and_the_control_goes_back():
    front = FrontEnd(None, [Everything()])
    front.control("bias").value = -1
    assert "bias is negative" in front.panel.messages.value
    assert front.control("bias").value == front.view.techniques[0].bias == 0.1
    front.control("bias").value = 1
    await front.rest()
    assert front.panel.messages.value == ""


@drive
async def test_two_ways_to_sample_the_scene_are_explained_until_one_is_switched_off():
    front = FrontEnd()
    switches = {
        row.children[0].description: row.children[0] for row in front.panel.switches.children
    }
    temporal, supersample = switches["TemporalAA"], switches["Supersample"]
    temporal.value = supersample.value = True
    await until(lambda: "how the scene is sampled" in front.panel.messages.value)
    temporal.value = False
    picture = await front.rest()
    assert front.panel.messages.value == ""
    assert front.view.techniques == [gx.Supersample()]
    assert_same_image(picture, front.expected([gx.Supersample()]))


@drive
async def test_only_the_fields_that_matter_are_shown():
    front = FrontEnd(small_scene(fog=gx.Fog(steps=2)))

    def shown(index):
        controls = front.panel.switches.children[index].children[1:-1]
        return [each.description for each in controls if each.layout.display != "none"]

    assert shown(0) == shown(3) == []
    front.control("Batching").value = front.control("ShadingRate", 3).value = True
    assert shown(0) == ["mode"]
    assert "tolerance" in shown(3) and not {"threshold", "radius", "debug"} & set(shown(3))
    front.choose("mode", "slots")
    front.choose("slots", "2")
    assert front.view.techniques[0] == gx.Batching("slots", slots=2)
    front.choose("mode", "material")
    assert front.view.techniques[0] == gx.Batching("material")
    assert front.control("slots").label == "default"


@pytest.mark.parametrize(
    ("scene", "offered"),
    [
        (
            small_scene,
            [
                "Batching",
                "Bundles",
                "UniformDedup",
                "TemporalAA",
                "Supersample",
                "VisibilityBuffer",
                "ComputeRaster",
                "Culling",
                "Lod",
                "Forward",
                "Msaa",
            ],
        ),
        (
            lambda: gx.Scene(gx.Card(0, 0, 9, 9, fill="red")),
            ["TaskAtlas", "Bundles", "UniformDedup"],
        ),
    ],
)
def test_by_default_it_offers_what_suits_the_scene_switched_off(scene, offered):
    view = gx.explore(scene(), size=SIZE)
    assert [each.children[0].description for each in view._panel.switches.children] == offered
    assert view.techniques == []


def run(code, **names):
    """All but the last line, which measures."""
    exec(code[: code.index("results =")], names)
    return names


def orthographic_scene():
    scene = sliding_scene()
    scene.camera = gfx.OrthographicCamera(6, 4, maintain_aspect=False)
    scene.camera.local.position = (2, 2, 5)
    scene.camera.look_at((0, 0, 0))
    return scene


@pytest.mark.parametrize("make", [sliding_scene, orthographic_scene, lambda: gx.scenes.city(20, 3)])
@drive
async def test_the_code_draws_what_the_viewport_shows(make):
    techniques = [gx.Batching(), gx.ShadingRate("2x2", passes="lighting"), Everything()]
    front = FrontEnd(make(), techniques, time=4.5)
    before = await front.rest()
    front.resize(*SIZE, 1.25)
    front.choose("rate", "4x2", 1)
    front.choose("kernel", "box", 2)
    front.drag((10, 10), (70, 30))
    front.drag((10, 10), (20, 15), button=2)
    front.send("wheel", dy=-200)
    picture = await front.rest()
    names = run(front.view.code, scene=front.scene, Everything=Everything, Kernel=Kernel)
    assert names["techniques"] == front.view.techniques
    assert names["arms"] == {
        "baseline": [],
        "Batching + ShadingRate + Everything": names["techniques"],
    }
    assert_same_image(names["image"][..., :3], picture)
    assert share_differing(picture[:64, :96], before) > 0.1


def test_the_code_runs_whole_and_uses_the_notebooks_names(monkeypatch):
    names = {"town": small_scene(), "weights": np.ones(3), "own": Plain(), "Everything": Everything}
    monkeypatch.setattr("gpuexp._notebook.kernel.namespace", lambda: names)
    mine = Everything(table=names["weights"], label='it\'s "so"\n')
    code = gx.explore(names["town"], [mine, names["own"]], size=(16, 16)).code
    exec(code.replace("times=", "trials=1, times="), names)
    assert names["techniques"][0].table is names["weights"] and names["techniques"][0] == mine
    assert list(names["results"].summary().index) == ["baseline", "Everything + Plain"]
