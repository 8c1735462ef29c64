"""What `UniformDedup` sends, and that the picture never suffers."""

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._engine.gpu import uploads
from gpuexp._engine.gpu.device import gpu
from tests.engine.cards.drawing import DEDUP, PACKED, SIZE, page
from tests.stage import box, staged

# Pixel ratio, resolution, time, alpha, dimensions and the shader's collection. At a pixel ratio
# of 1 an opaque card's alpha would share the ratio's slot, so these tests draw at 2.
PER_OP, RATIO = 6, 2


class Arms:
    """The technique beside the baseline. `uploads` draws both, and checks that they agree."""

    def __init__(self, scene, technique=DEDUP):
        self.baseline = gx.Renderer(scene, size=SIZE, pixel_ratio=RATIO)
        self.deduped = gx.Renderer(scene, [technique], size=SIZE, pixel_ratio=RATIO)

    def uploads(self, time=0.0):
        self.baseline_row, self.row = self.baseline.draw(time), self.deduped.draw(time)
        assert self.baseline.image()[..., :3].any()
        assert np.array_equal(self.deduped.image(), self.baseline.image())
        return self.row["uniform_uploads"]


def poster(column=0, **options):
    style = {"fill": "#48f", "radius": 2, "border": gx.Border(1, "#fff")} | options
    return gx.Card(1 + 8 * (column % 6), 1 + 10 * (column // 6), 7, 9, **style)


def drawn(*cards, technique=DEDUP):
    arms = Arms(page(*cards, fill=None), technique)
    arms.first = arms.uploads()
    return arms


def test_the_baseline_sends_every_uniform_of_every_op_in_every_frame():
    arms = drawn(*map(poster, range(7)))
    arms.uploads()
    assert arms.baseline_row["uniform_uploads"] == 7 * PER_OP


def test_very_many_uploads_are_submitted_in_parts(monkeypatch):
    arms = drawn(*map(poster, range(7)))
    queue, submits = gpu().device.queue, []
    submit = queue.submit
    monkeypatch.setattr(queue, "submit", lambda buffers: submit(buffers) or submits.append(buffers))
    monkeypatch.setattr(uploads, "_WRITES_A_SUBMIT", 10)
    arms.uploads()
    assert arms.baseline_row["uniform_uploads"] == 42
    assert submits.count([]) == 4


def test_the_first_frame_sends_everything():
    assert drawn(poster()).first == PER_OP


def test_an_identical_frame_sends_nothing():
    card = poster()
    arms = drawn(card)
    assert arms.uploads() == 0
    card.fill, card.border, card.opacity = "#4488ff", gx.Border((1,) * 4, "white"), 1
    assert arms.uploads() == 0
    assert arms.row["upload_bytes"] == 0


def test_a_row_of_equal_cards_pays_for_one():
    cards = list(map(poster, range(18)))
    arms = drawn(*cards)
    assert arms.first == PER_OP
    for card in cards:
        card.radius = 3
    assert arms.uploads() == 1


def test_other_shaders_in_between_do_not_spoil_the_skipping():
    def trio(column):
        label = gx.Card(8 * column, 20, 7, 9, text="a", font_size=7)
        return poster(column), gx.Card(8 * column, 12, 7, 9, fill="#f00"), label

    arms = drawn(*(card for column in range(5) for card in trio(column)))
    assert arms.first == PER_OP + 1  # the text's colour
    assert arms.uploads() == 0
    assert arms.row["draws"] == arms.baseline_row["draws"] == 15


@pytest.mark.parametrize("neighbours", [0, 3])
@pytest.mark.parametrize(("name", "values"), [("opacity", (0.5, 0.25)), ("width", (5, 6))])
def test_one_upload_when_only_alpha_or_size_changes(name, values, neighbours):
    card = poster()
    arms = drawn(card, *map(poster, range(1, neighbours + 1)))
    for value in values:
        setattr(card, name, value)
        assert arms.uploads() == 1
        assert arms.uploads() == 0


def test_time_is_sent_once_for_all():
    assert drawn(*map(poster, range(9))).uploads(time=0.25) == 1


def test_moving_a_card_sends_no_uniform():
    card = poster()
    arms = drawn(card)
    card.x = 20
    assert arms.uploads() == 0


def test_an_unknown_collection_is_sent_and_a_known_one_is_not():
    cards = [poster(0), poster(1), poster(2, fill="#f00")]
    arms = drawn(*cards)
    cards[0].fill = "#0f0"
    assert arms.uploads() == 1
    cards[1].fill = "#f00"
    assert arms.uploads() == 0
    # The slot that held the first colour now takes another, so that colour is unknown again.
    cards[1].fill = "#ff0"
    assert arms.uploads() == 1
    cards[2].fill = "#48f"
    assert arms.uploads() == 1


def test_two_cards_can_swap_collections():
    cards = [poster(0), poster(1, fill="#f00")]
    arms = drawn(*cards)
    cards[0].fill, cards[1].fill = cards[1].fill, cards[0].fill
    assert arms.uploads() <= 2


def test_an_edited_list_is_not_taken_for_the_one_already_sent():
    color = [1.0, 0.0, 0.0]
    card = poster(fill=color)
    arms = drawn(card)
    color[1] = 1.0
    card.fill = color
    assert arms.uploads() == 1
    assert arms.deduped.image()[10, 8].tolist() == [255, 255, 0, 255]


def test_going_to_and_from_an_offscreen_target_of_another_resolution():
    group = gx.Card(0, 0, 20, 12, opacity=0.5, children=[poster(1)])
    arms = drawn(poster(0), group, poster(2))
    assert arms.row["render_passes"] == 2
    assert arms.first == PER_OP + 3  # the target's resolution, and the group's alpha and size
    assert arms.uploads() == 0
    for opacity, passes in ((1, 1), (0.5, 2)):
        group.opacity = opacity
        arms.uploads()
        assert arms.row["render_passes"] == passes
        assert arms.uploads() == 0


def test_a_resize_sends_only_the_resolution():
    arms = drawn(*map(poster, range(3)))
    arms.baseline.size = arms.deduped.size = (80, 50)
    assert arms.uploads() == 1
    arms.baseline.pixel_ratio = arms.deduped.pixel_ratio = 1.25
    assert arms.uploads() == 1
    assert arms.uploads() == 0


def test_a_shader_with_no_properties():
    quad = gx.Card(2, 2, 20, 20, fill="#f00")
    arms = drawn(quad)
    assert arms.first == arms.baseline_row["uniform_uploads"] == PER_OP - 1
    quad.fill = "#0f0"
    assert arms.uploads() == 0
    assert arms.deduped.image()[10, 10].tolist() == [0, 255, 0, 255]


@pytest.mark.parametrize(("technique", "wanted"), [(DEDUP, 18), (PACKED, 1)])
def test_a_page_where_every_border_colour_and_radius_differs(technique, wanted):
    def restyle(turn):
        for index, card in enumerate(cards):
            share = (index + turn) / 20
            card.fill, card.radius = (share, 0.5, 1 - share), 3 * share
            card.border = gx.Border(0.5 + share, (1, share, 0))

    cards = list(map(poster, range(18)))
    restyle(0)
    arms = drawn(*cards, technique=technique)
    assert arms.first == (1 if technique.packed else PER_OP - 1 + 18)
    assert arms.uploads() == 0
    restyle(0.5)
    assert arms.uploads() == wanted


def test_packed_makes_one_write_where_the_other_makes_one_a_uniform(monkeypatch):
    queue, writes = gpu().device.queue, []
    write_buffer = queue.write_buffer
    monkeypatch.setattr(queue, "write_buffer", lambda *args: writes.append(write_buffer(*args)))
    for technique, wanted in ((DEDUP, 4), (PACKED, 1)):
        cards = [poster(index, opacity=0.1 + index / 10) for index in range(3)]
        renderer = drawn(*cards, technique=technique).deduped
        for card in cards:
            card.opacity += 0.55
        writes.clear()
        assert renderer.draw(7.0)["uniform_uploads"] == len(writes) == wanted


@pytest.mark.parametrize("technique", [DEDUP, PACKED])
def test_it_serves_3d_materials(technique):
    materials = [gfx.MeshBasicMaterial(color=(1, index / 5, 0)) for index in range(5)]
    scene = staged(
        *(box(each, (index - 2, 0, 0), scale=0.8) for index, each in enumerate(materials))
    )
    arms = Arms(scene, technique)
    arms.uploads()
    assert arms.uploads() == 0
    assert arms.baseline_row["uniform_uploads"] > len(materials)
    before = arms.deduped.image().copy()
    materials[2].color = "#00f"
    scene.update()
    assert arms.uploads() == 1
    assert not np.array_equal(arms.deduped.image(), before)


def test_bad_arguments():
    with pytest.raises(gx.Error, match="packed"):
        gx.UniformDedup(packed="yes")
    with pytest.raises(gx.Error, match="conflict"):
        gx.render(page(), [DEDUP, PACKED], size=SIZE)
