"""Techniques give one frame in any order, and can edit each other's passes."""

import numpy as np
import pytest

import gpuexp as gx
from tests import stage
from tests.engine.graph.kit import Edit, after, kernel, two_boxes
from tests.engine.pipeline.lighting.kit import light_array

LIST_LENGTH = """
fn shade(pixel: Pixel) -> vec4f {
    let list = light_list(read_position(pixel.uv), false);
    return vec4f(f32(list.y - list.x));
}"""
THREE_LIGHTS = """
fn light_list(position: vec3f, along_ray: bool) -> vec2u { return vec2u(0u, 3u); }
fn listed_light(slot: u32) -> u32 { return slot; }"""


def flat(name, value):
    return gx.Pass(name, f"fn shade(pixel: Pixel) -> vec4f {{ return vec4f({value}); }}", reads=[])


def lamps():
    points = np.random.default_rng(0).uniform((-6, -1, -6), (6, 1, 6), (100, 3))
    return stage.staged(stage.floor(), lights=[light_array(points, distance=1.0)])


def counting(name):
    return Edit(lambda frame: frame.replace("lighting", gx.Pass(name, LIST_LENGTH, reads=[])))


@pytest.mark.parametrize("name", ["lighting", "my lighting"])
def test_a_pass_that_replaces_lighting_is_clustered_in_either_order(name):
    scene, arm = lamps(), [gx.ClusteredLights(), counting(name)]
    plain, depth = after(scene, arm[1:], "color", "depth")
    first, second = after(scene, arm, "color"), after(scene, arm[::-1], "color")
    assert (plain == 100).all()
    assert first[depth > 0].mean() < 10 and np.array_equal(first, second)


@pytest.mark.parametrize("order", [1, -1])
def test_an_override_holds_in_a_pass_that_another_technique_adds(order):
    arm = [Edit(lambda frame: frame.with_light_lists(THREE_LIGHTS)), counting("lighting")]
    assert (after(lamps(), arm[::order], "color") == 3).all()


@pytest.mark.parametrize("order", [1, -1])
def test_an_override_for_a_pass_that_no_longer_calls_it_is_an_error(order):
    red = "fn light(surface: Surface, position: vec3f) -> vec3f { return vec3f(1.0, 0.0, 0.0); }"
    arm = [Edit(lambda frame: frame.with_light(red, passes="lighting")), counting("lighting")]
    with pytest.raises(gx.Error, match="no pass 'lighting' calls the light function"):
        after(lamps(), arm[::order], "color")


def test_clustering_says_when_nothing_loops_over_lights():
    unlit = Edit(lambda frame: frame.replace("lighting", flat("lighting", 0.5)))
    with gx.Renderer(lamps(), [gx.ClusteredLights(), unlit]) as renderer:
        assert "no pass calls light_list" in renderer.frame.notes[0]


def test_phases_run_in_their_own_order_after_every_technique():
    seen = []

    def watching(phase):
        def look(frame):
            seen.append((phase, "last" in frame.pass_names))
            return frame

        return Edit(lambda frame: frame.defer(phase, look))

    after(two_boxes(), [watching("visibility"), watching("shading"), flat("last", 1.0)], "color")
    assert seen == [("shading", True), ("visibility", True)]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda frame: frame.defer("later", lambda frame: frame), "phase must be"),
        (lambda frame: frame.defer("shading", lambda frame: None), "must return a Frame"),
        (lambda f: f.defer("selection", lambda f: f.defer("shading", print)), "too late"),
        (lambda f: f.defer("shading", lambda f: f).remove("nothing"), "there is no pass 'nothing'"),
    ],
)
def test_mistakes_with_phases(edit, message):
    with pytest.raises(gx.Error, match=message):
        after(two_boxes(), [Edit(edit)], "color")


def test_a_later_technique_replaces_a_pass_that_an_earlier_one_added():
    arm = [flat("paint", 0.25), Edit(lambda frame: frame.replace("paint", flat("paint", 0.5)))]
    assert (after(two_boxes(), arm, "color") == 0.5).all()


def test_an_edit_waits_for_a_pass_that_a_phase_adds():
    # With no bit set, no cluster has a light.
    blank = kernel("<storage, read_write> masks: array<vec4u>", "masks[id.x] = vec4u();")
    no_masks = gx.Compute("lighting/masks", blank, bind={"masks": "lighting/masks"}, groups=1)
    editing = Edit(lambda frame: frame.replace("lighting/masks", no_masks))
    color, depth = after(
        lamps(), [gx.ClusteredLights(), counting("lighting"), editing], "color", "depth"
    )
    assert np.median(color[depth > 0]) == 0
