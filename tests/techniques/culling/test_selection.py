"""`with_selection` and `with_levels`, as a user writes with them."""

import numpy as np
import pytest

import gpuexp as gx
from gpuexp._engine.gpu import passes
from tests.stage import staged, sun
from tests.techniques.culling.kit import SIZE, crowd, settled

ROW = [(x, 0, 0) for x in (-2, -1, 0, 1, 2)]
BELOW = """
@group(0) @binding(0) var<uniform> most: u32;
fn choose(candidate: Candidate) -> i32 {
    return select(SKIP, standard_choose(candidate), candidate.object < most);
}"""
COARSEST = "fn choose(candidate: Candidate) -> i32 { return 99; }"


class Rewrite:
    def __init__(self, apply):
        self.apply = apply


def test_each_view_has_its_own_parameters():
    seen = []

    def bind(view):
        seen.append((view.name, view.pass_name, view.size, view.objects, bool(view.depth)))
        return {"most": 3 if view.pass_name == "gbuffer" else 0}

    lights = [sun(shadow=True), sun(shadow=True)]
    scene = staged(crowd(ROW), lights=lights, shadow_size=32)
    row, picture, _ = settled(scene, [Rewrite(lambda f: f.with_selection(BELOW, bind=bind))])
    assert row["triangles"] == 3 * 12
    assert (picture == gx.render(staged(crowd(ROW[:3]), lights=[sun(), sun()]), size=SIZE)).all()
    assert seen == [
        ("shadows/0", "shadows", (32, 32), 5, True),
        ("shadows/1", "shadows", (32, 32), 5, True),
        ("gbuffer", "gbuffer", SIZE, 5, True),
    ]


def test_a_level_can_be_some_of_a_shapes_own_triangles():
    def halved(frame):
        (shape,) = frame.shapes
        assert (shape.objects, shape.names, shape.textured) == (5, {"row"}, False)
        levels = {shape: [{"triangles": shape.triangles[:6], "error": 1}]}
        return frame.with_levels(levels).with_selection(COARSEST)

    assert settled(staged(crowd(ROW, name="row")), [Rewrite(halved)])[0]["triangles"] == 5 * 6


def test_triangles_past_32_bits_are_counted():
    def huge(frame):
        level = {"triangles": np.zeros((70_000, 3), int), "error": 0}
        return frame.with_levels({frame.shapes[0]: [level]}).with_selection(COARSEST)

    with pytest.MonkeyPatch.context() as patch:  # Counted by the GPU, but too many to draw here.
        patch.setattr(passes.IndirectPass, "_multi_draw", lambda *_: None)
        row = settled(staged(crowd(np.zeros((130_001, 3)))), [Rewrite(huge)])[0]
    assert row["triangles"] == 70_000 * 130_001


def one_level(**level):
    return lambda frame: frame.with_levels({frame.shapes[0]: [level]})


@pytest.mark.parametrize(
    ("rewrite", "message"),
    [
        (lambda f: f.with_selection("fn other() {}"), "must define fn choose"),
        (lambda f: f.with_selection(COARSEST.replace("i32", "u32")), "line 1: this must be"),
        (lambda f: f.with_selection(COARSEST, passes="lighting"), "draws no meshes"),
        (lambda f: f.with_selection(BELOW), "no resource 'most'"),
        (lambda f: f.with_selection(BELOW, bind=lambda view: 3), "bind must be a dict"),
        (lambda f: f.with_selection(COARSEST, from_depth=lambda view: [1]), "named 'gbuffer/"),
        (lambda f: f.with_levels({"row": []}), "must be of frame.shapes"),
        (one_level(triangles=[(0, 1, 2)]), "needs 'triangles' and 'error'"),
        (one_level(triangles=[(0, 1, 24)], error=0), "from 0 to 23"),
        (one_level(triangles=[(0, 1, 2)], error=-1), "error must be"),
        (one_level(triangles=[(0, 1, 2)], error=0, positions=np.ones((3, 3))), "24 x 3 finite"),
    ],
)
def test_mistakes(rewrite, message):
    with pytest.raises(gx.Error, match=message):
        settled(staged(crowd(ROW)), [Rewrite(rewrite)])


def test_levels_that_nothing_chooses_get_a_note():
    frame = settled(staged(crowd(ROW)), [Rewrite(one_level(triangles=[(0, 1, 2)], error=0))])[2]
    assert "no selection" in frame.notes[0]
