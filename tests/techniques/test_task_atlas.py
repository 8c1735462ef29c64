"""How `TaskAtlas` lays the task tree out, and that it draws what the baseline does."""

from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._engine.gpu.device import gpu
from gpuexp._engine.ir.tasks import REGION_COLORS
from tests.engine.cards.drawing import ATLAS, RATIOS, SIZE, assert_identical, page, physical
from tests.stage import box, staged


def tile(index, **options):
    color = (1, index % 3 / 2, index % 5 / 4)
    return gx.Card(4 + 15 * (index % 6), 4 + 15 * (index // 6), 12, 12, fill=color, **options)


def faded(index):
    return tile(index, opacity=0.7, children=[gx.Card(3, 3, 6, 6, fill="#fff")])


def clipped(index):
    return tile(index, radius=5, clip=True, children=[gx.Card(-3, 5, 20, 20, fill="#08f")])


def blurred(index):
    return tile(index, blur=1.5)


def mixture():
    return page(*((faded, clipped, blurred)[index % 3](index) for index in range(12)))


def both(scene, technique=ATLAS, ratio=1):
    """The baseline's row, then the technique's row and frame. Their pictures must agree."""
    baseline, packed = (
        gx.Renderer(scene, each, size=physical(ratio), pixel_ratio=ratio)
        for each in ([], [technique])
    )
    rows = baseline.draw(), packed.draw()
    assert baseline.image()[..., :3].any()
    assert_identical(packed.image(), baseline.image())
    return *rows, packed.frame


def kinds_by_pass(frame):
    return [sorted({region.kind for region in task.regions}) for task in frame.tasks]


def target_of(task):
    return task.attachments[0].resource


@pytest.mark.parametrize("count", [1, 20])
def test_any_number_of_blurs_takes_three_passes_before_the_root(count):
    baseline, packed, frame = both(page(*map(blurred, range(count))))
    assert baseline["render_passes"] == 3 * count + 1
    assert packed["render_passes"] == packed["draws"] == 4
    assert kinds_by_pass(frame) == [["group"], ["blur"], ["blur"], []]


@pytest.mark.parametrize("ratio", RATIOS)
def test_a_target_has_one_draw_for_each_of_its_batchers(ratio):
    baseline, packed, frame = both(mixture(), ratio=ratio)
    assert baseline["render_passes"] == 4 + 4 + 3 * 4 + 1
    assert kinds_by_pass(frame) == [["group"], ["blur"], ["blur", "clip", "group"], []]
    assert [len(task.draws.rows) for task in frame.tasks] == [1, 1, 3, 1]
    assert packed["draws"] == 6


def test_there_are_as_many_passes_as_the_tree_is_deep():
    def nest(index, depth):
        return gx.Card(opacity=0.9, children=[nest(index, depth - 1) if depth > 1 else tile(index)])

    baseline, packed, _ = both(page(nest(0, 2), nest(1, 5), nest(2, 3)))
    assert (baseline["render_passes"], packed["render_passes"]) == (11, 6)


def test_merging_keeps_the_paint_order():
    makers = (faded, clipped, blurred, tile, lambda index: tile(index, text="W", radius=3))
    pile = [makers[index % 5](index) for index in range(20)]
    for index, card in enumerate(pile):
        card.x, card.y = 4 * index, 2 * index
    _, _, frame = both(page(*pile))
    assert len(frame.tasks[-1].draws.rows) == 1


@pytest.mark.parametrize(("count", "layers"), [(4, 1), (5, 2), (8, 2), (17, 5)])
def test_tasks_fill_as_few_layers_as_fit(count, layers):
    _, packed, frame = both(page(*map(faded, range(count))), gx.TaskAtlas(size=32))
    *atlas, _ = frame.tasks
    assert packed["render_passes"] == layers + 1
    assert {(target_of(task).size, target_of(task).layers) for task in atlas} == {
        ((32, 32), layers)
    }


def test_regions_lie_apart_and_inside_their_layer():
    _, _, frame = both(gx.scenes.panels(6), gx.TaskAtlas(size=100))
    assert sum(len(task.regions) for task in frame.tasks) == 6 * 4 + 2 * 2
    for task in frame.tasks:
        corners = [np.array([(x, y), (x + w, y + h)]) for _, x, y, w, h in task.regions]
        assert all((each[1] <= target_of(task).size).all() for each in corners)
        for one, other in combinations(corners, 2):
            assert (one[1] <= other[0]).any() or (other[1] <= one[0]).any()


def test_a_task_larger_than_the_atlas_still_renders():
    large = gx.Card(2, 2, 90, 60, fill="#468", blur=2, radius=9, clip=True, children=[faded(7)])
    _, _, frame = both(page(large, faded(0), blurred(1)), gx.TaskAtlas(size=16))
    assert not frame.notes
    assert max(region.width for task in frame.tasks for region in task.regions) > 90


def test_targets_are_pooled(monkeypatch):
    made, create = [], gpu().device.create_texture

    def counting(**description):
        made.append(description["size"])
        return create(**description)

    cards = list(map(blurred, range(4)))
    scene = page(*cards)
    renderer = gx.Renderer(scene, [ATLAS], size=SIZE)
    monkeypatch.setattr(gpu().device, "create_texture", counting)
    renderer.draw()
    assert made.count((*target_of(renderer.frame.tasks[0]).size, 1)) == 2  # for three passes
    made.clear()
    scene.root.children.reverse()
    before = renderer.frame
    renderer.draw()
    assert renderer.frame is not before
    assert not made


def test_it_serves_an_overlay():
    scene = staged(box(gfx.MeshBasicMaterial(color="#080")))
    scene.overlay = gx.Card(children=list(map(blurred, range(5))))
    baseline, packed, _ = both(scene)
    assert baseline["render_passes"] - packed["render_passes"] == 15 - 3


def test_it_says_when_it_does_not_apply():
    baseline, packed, frame = both(staged(box(gfx.MeshBasicMaterial(color="#080"))))
    assert baseline["render_passes"] == packed["render_passes"]
    assert frame.notes == ("TaskAtlas does not apply: the frame draws no cards",)


def test_a_layer_is_shown_with_its_regions_outlined():
    scene = page(*map(faded, range(5)))
    image = gx.render(scene, [gx.TaskAtlas(size=32, show=1)], size=(96, 96))[..., :3]
    outline = list(bytes.fromhex(REGION_COLORS["group"][1:]))
    # The second layer has the fifth task alone, here at three times its size.
    for edge in (image[0, :48], image[47, :48], image[:48, 0], image[:48, 47]):
        assert (edge == outline).all()
    assert image[21, 21].tolist() == [255, 255, 255]
    assert image[7, 7].tolist() == pytest.approx([255, 127.5, 255], abs=1)
    assert image[48:].max() < 80


def diagram_texts(frame):
    root = ElementTree.fromstring(frame._repr_svg_())
    return [" ".join(each.itertext()) for each in root.findall(".//{*}text")]


def test_a_frame_shows_its_tasks_by_pass():
    texts = diagram_texts(gx.Renderer(mixture(), [ATLAS], size=SIZE).frame)
    assert texts[0] == "Frame 4 render passes · 6 draws"
    assert [text for text in texts if text.startswith("cards")] == [
        "cards/atlas 1 draw · 4 tasks",
        "cards/atlas 1 draw · 4 tasks",
        "cards/atlas 3 draws · 12 tasks",
        "cards 1 draw",
    ]
    assert diagram_texts(gx.Renderer(mixture(), size=SIZE).frame)[0].startswith("Frame 21 render")


def test_a_name_in_the_diagram_stays_text():
    frame = gx.Renderer(page(), size=SIZE).frame
    shade = "fn shade(p: Pixel) -> vec4f { return vec4f(1.0); }"
    texts = diagram_texts(frame.add(gx.Pass("<b>&", shade, reads=["image"], writes="image")))
    assert any(text.startswith("<b>&") for text in texts)


def test_bad_arguments():
    for options in ({"size": 8}, {"size": 64.0}, {"show": -1}):
        with pytest.raises(gx.Error, match=next(iter(options))):
            gx.TaskAtlas(**options)
    with pytest.raises(gx.Error, match="no atlas layer 3; they run from 0 to 2"):
        gx.render(mixture(), [gx.TaskAtlas(show=3)], size=SIZE)
