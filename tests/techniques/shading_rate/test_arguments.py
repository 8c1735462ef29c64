"""Bad arguments, scenes that the technique does not fit, and other techniques."""

import numpy as np
import pytest

import gpuexp as gx
from tests.techniques.shading_rate.rig import COLORS, drawn, flat, patch, showing

SIZE = (16, 16)


@pytest.fixture
def scene():
    return flat(SIZE, patch(0, 0, 16, 16, name="wall"))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"rate": "3x3"}, "rate must be one of"),
        ({"rate": None}, "rate must be one of"),
        ({"rate": "missing.png"}, "cannot read the mask"),
        ({"rate": np.zeros((0, 4, 3))}, "shape"),
        ({"rate": np.full((2, 2), np.nan)}, "from 0 to 1"),
        ({"rate": [[1, 2], [3]]}, "one length"),
        ({"filter": "cubic"}, "filter"),
        ({"tile": 32}, "tile"),
        ({"threshold": -1}, "threshold"),
        ({"threshold": 0.2, "quarter_threshold": 0.1}, "quarter_threshold"),
        ({"tolerance": float("nan")}, "tolerance"),
        ({"center": 0.5}, "center"),
        ({"passes": 3}, "passes"),
        ({"colors": {}}, "colors"),
        ({"colors": {"reddish": "1x1"}}, "must be a colour"),
        ({"colors": {"red": "1x1", "#f00": "2x2"}}, "both"),
        ({"objects": {"car": "8x8"}}, "'car'"),
        ({"pass_rate": "motion"}, "pass_rate"),
        ({"combiners": ("min", "sum")}, "combiners"),
    ],
)
def test_bad_arguments_are_named_at_once(bad, message):
    with pytest.raises(gx.Error, match=message):
        gx.ShadingRate(**bad)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"passes": "lihgting"}, "no pass 'lihgting'.*'lighting'"),
        ({"passes": "gbuffer"}, "not a pixel pass"),
        ({"objects": {"wal": "1x1"}}, "nearest names are: 'wall'"),
        ({"rate": "fn mask(pixel: Pixel) -> vec3f {\n  return oops;\n}"}, "the mask.*2"),
        ({"rate": "fn mask(p: Pixel) -> vec3f { return vec3f(); }", "reads": "oops"}, "oops"),
    ],
)
def test_what_does_not_fit_the_frame_is_named_and_the_renderer_goes_on(scene, bad, message):
    technique = gx.ShadingRate(**{"rate": "2x2", "passes": "lighting"} | bad)
    with gx.Renderer(scene, [technique], size=SIZE) as renderer:
        with pytest.raises(gx.Error, match=message):
            renderer.draw()
        renderer.techniques = []
        renderer.draw()
        assert (renderer.image() == 255).all()


def test_it_says_why_it_does_not_apply(scene):
    for each, why in (scene, "no fog"), (gx.Scene(gx.Card(fill="red")), "no 3D view"):
        with gx.Renderer(each, [gx.ShadingRate()], size=SIZE) as renderer:
            assert "shading_rate" not in renderer.frame.pass_names
            assert [why in note for note in renderer.frame.notes] == [True]


def test_two_can_rate_different_passes_but_not_the_same(scene):
    first = gx.ShadingRate("2x2", passes="lighting")
    second = gx.ShadingRate("4x4", passes="show")
    _, passes = drawn(scene, [showing("read_color(pixel.uv).rgb", "color"), first, second], SIZE)
    assert (passes["lighting"]["shaded"], passes["show"]["shaded"]) == (1 / 4, 1 / 16)
    with pytest.raises(gx.Error, match="conflict"):
        gx.render(scene, [first, gx.ShadingRate("4x4", passes="lighting")], size=SIZE)


def test_it_is_a_value_that_later_edits_do_not_reach():
    mask, objects = COLORS[None].copy(), {"car": "1x1"}
    technique = gx.ShadingRate(mask, objects=objects)
    twin = gx.ShadingRate(mask, objects=objects)
    mask[:], objects["car"] = 0, "4x4"
    assert technique == twin == gx.ShadingRate(COLORS[None], objects={"car": "1x1"})
    assert hash(technique) == hash(twin)
    assert technique != gx.ShadingRate(mask, objects={"car": "1x1"})
