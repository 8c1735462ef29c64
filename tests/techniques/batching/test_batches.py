"""What is batched with what, what the results say of it, and what happens when it fails."""

from dataclasses import replace

import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._engine.gpu import passes, pipelines
from gpuexp._engine.gpu.device import device_limits
from gpuexp._engine.ir.limits import Limits
from gpuexp._engine.pipeline.variants import Variant
from gpuexp._engine.shaderlib.variant import Access
from tests import stage
from tests.stage import SIZE, box, drawn, noise, staged, sun
from tests.support import assert_same_image

Standard, Phong = gfx.MeshStandardMaterial, gfx.MeshPhongMaterial


def row_of(*materials, **options):
    step = 4 / len(materials)
    boxes = (box(m, (i * step - 2, 0, 0), scale=step * 0.8) for i, m in enumerate(materials))
    return staged(*boxes, **options)


def four_maps(seed, **options):
    maps = {"map": noise(seed), "normal_map": stage.bumps(seed), "emissive_map": noise(seed + 50)}
    return Standard(**maps, roughness_map=noise(seed + 90), emissive="#333", **options)


def batches(scene, technique, pass_name="gbuffer"):
    table = drawn(scene, [technique])[2].batches
    return table[table["pass_name"] == pass_name]


def test_slots_fill_the_texture_units():
    scene = row_of(*map(four_maps, range(9)))
    slots = min(device_limits().texture_units // 4, 8)
    image, _, frame = drawn(scene, [gx.Batching("slots")])
    assert frame.batches["materials"].tolist() == [slots] * (9 // slots) + [9 % slots]
    assert frame.batches["textures"][0] == 4 * slots
    assert set(frame.batches["reason"]) == {"first", "slots full"}
    assert_same_image(image, gx.render(scene, size=SIZE))


@pytest.mark.parametrize(("units", "slots"), [(3, 1), (16, 4), (19, 4), (1000, 8)])
def test_the_number_of_slots_is_a_clamped_quarter_of_the_units(units, slots):
    frame = gx.Renderer(row_of(*(Standard(map=noise(i)) for i in range(9))), size=SIZE).frame
    frame = gx.Batching("slots").apply(replace(frame, limits=Limits(texture_units=units)))
    assert frame.batches["materials"].max() == slots


def test_slots_can_be_chosen_and_arrays_have_no_cap():
    scene = row_of(*(Standard(map=noise(i)) for i in range(20)))
    assert batches(scene, gx.Batching("slots", slots=3))["materials"].tolist() == [3] * 6 + [2]
    assert batches(scene, gx.Batching())["materials"].tolist() == [20]


@pytest.mark.parametrize(
    ("mode", "other", "reason"),
    [
        ("material", lambda: Standard(color="#f00", map=noise(1)), "material"),
        ("slots", lambda: Phong(map=noise(2)), "shader variant"),
        ("slots", lambda: Standard(map=noise(2, opaque=False), alpha_test=0.5), "alpha mode"),
        ("slots", lambda: Standard(map=noise(2), side="front"), "sidedness"),
        ("arrays", lambda: Standard(map=noise(2, side=8)), "texture size, format or sampler"),
        (
            "arrays",
            lambda: Standard(map=noise(2, filter="nearest")),
            "texture size, format or sampler",
        ),
    ],
)
def test_why_a_batch_broke(mode, other, reason):
    second = other()
    second.alpha_mode = "solid"
    found = batches(row_of(Standard(map=noise(1)), second), gx.Batching(mode))
    assert found["reason"].tolist() == ["first", reason]


def test_only_arrays_batch_across_skins():
    bars = [stage.bending_bar(Phong(color=(x, 0.5, 0.5)), (2 * x, 0, 0), x)[0] for x in (0, 0.5, 1)]
    scene = staged(*bars)
    assert batches(scene, gx.Batching("slots"))["reason"].tolist() == ["first", "skin", "skin"]
    assert batches(scene, gx.Batching())["meshes"].tolist() == [3]


@pytest.mark.parametrize(("mode", "each"), [("slots", 2), ("arrays", 1)])
def test_shadows_and_glow_bind_only_the_maps_that_they_need(mode, each):
    materials = [four_maps(seed, alpha_mode="solid", alpha_test=0.5) for seed in range(2)]
    for seed, material in enumerate(materials):
        material.map = noise(seed, opaque=False)
    scene = row_of(*materials, lights=[sun(shadow=True)], bloom=1)
    textures = drawn(scene, [gx.Batching(mode)])[2].batches.set_index("pass_name")["textures"]
    assert textures.to_dict() == {"shadows": each, "gbuffer": 4 * each, "glow": 2 * each}


@pytest.fixture
def mixed():
    def cut_out(kind, seed):
        return kind(map=noise(seed, opaque=False), alpha_mode="solid", alpha_test=0.5)

    meshes = [box(cut_out(Standard, i), (i - 2, 0, 0), scale=0.8) for i in range(3)]
    meshes += [box(Phong(map=noise(i)), (i - 2, 1, 0), scale=0.8) for i in range(4)]
    meshes.append(stage.bending_bar(Standard(map=noise(7)), (2, 0, 0))[0])
    return staged(*meshes, lights=[gfx.AmbientLight("#fff", 0.5), sun(shadow=True)])


def break_variant(monkeypatch, name):
    """The variant's WGSL is spoiled, so that wgpu itself refuses it."""
    real = pipelines.render_pipeline

    def spoiled(state, *rest):
        if state.program.variant is not Variant[name]:
            return real(state, *rest)
        with monkeypatch.context() as patch:
            patch.setattr(pipelines, "_module", nonsense)
            return real.__wrapped__(state, *rest)

    def nonsense(program):
        return pipelines.gpu().device.create_shader_module(code="not WGSL")

    monkeypatch.setattr(passes, "render_pipeline", spoiled)


@pytest.mark.parametrize("mode", ["slots", "arrays"])
@pytest.mark.parametrize(
    ("variant", "family", "draws"),
    [
        ("GBUFFER_PHONG_STATIC", "Blinn-Phong", 6),
        ("GBUFFER_PBR_STATIC", "PBR", 5),
        ("GBUFFER_PBR_SKINNED", "PBR", 5),
        ("CUTOUT_STATIC", "PBR", 5),
    ],
)
def test_a_failed_variant_unbatches_its_family_alone(
    monkeypatch, mixed, mode, variant, family, draws
):
    name = f"{variant}_{mode.upper()}"
    break_variant(monkeypatch, name)
    image, counts, frame = drawn(mixed, [gx.Batching(mode)])
    assert_same_image(image, gx.render(mixed, size=SIZE))
    assert counts["gbuffer"] == draws
    (note,) = frame.notes
    assert note.startswith(family) and name in note


def test_results_record_the_batches_and_the_fallback(monkeypatch, mixed):
    break_variant(monkeypatch, "GBUFFER_PHONG_STATIC_ARRAYS")
    results = gx.compare(mixed, {"plain": [], "batched": [gx.Batching()]}, size=SIZE, trials=2)
    assert "GBUFFER_PHONG_STATIC_ARRAYS" in str(results.meta)
    assert "its batched shader failed" in set(results.batches["reason"])
    assert results.summary().loc["batched", "max_error"] <= 2
    assert (results.frames["texture_binds"] > 0).all()


def test_a_failure_of_the_baseline_is_an_error(monkeypatch, mixed):
    break_variant(monkeypatch, "GBUFFER_PHONG_STATIC_SINGLE")
    with pytest.raises(gx.Error):
        gx.render(mixed, size=SIZE)


def test_toggling_leaves_nothing_stale(monkeypatch, mixed):
    arms = [[gx.Batching(mode)] for mode in ("arrays", "slots", "material")] + [[]]
    fresh = [sum(drawn(mixed, arm)[1].values()) for arm in arms]
    expected = gx.render(mixed, size=SIZE)
    with gx.Renderer(mixed, arms[0], size=SIZE) as renderer:
        with monkeypatch.context() as patch:
            break_variant(patch, "GBUFFER_PBR_STATIC_ARRAYS")
            assert renderer.draw()["draws"] > fresh[0]
        for arm, draws in zip(arms * 2, fresh * 2, strict=True):
            renderer.techniques = arm
            assert renderer.draw()["draws"] == draws
            assert not renderer.frame.notes
            assert_same_image(renderer.image(), expected)


def test_the_baseline_uses_no_batched_variant(mixed):
    states = [
        s for task in drawn(mixed)[2].tasks if hasattr(task, "draws") for s in task.draws.states
    ]
    assert {state.pipeline.program.variant.mesh.access for state in states} == {None, Access.SINGLE}


def test_work_a_frame_does_not_grow_with_the_objects():
    def steady(objects):
        with gx.Renderer(gx.scenes.city(objects, 16), [gx.Batching()], size=(32, 18)) as renderer:
            renderer.draw(0)
            row = renderer.draw(1)
        return [row[name] for name in ("calls", "draws", "binds", "upload_bytes")]

    assert steady(200) == steady(1200)


@pytest.mark.parametrize("techniques", [[], [gx.Batching("slots")], [gx.Batching()]], ids=str)
def test_bundles_replay_the_same_draws_with_fewer_calls(mixed, techniques):
    arms = [gx.Renderer(mixed, techniques + more, size=SIZE) for more in ([], [gx.Bundles()])]
    for x in (0, 0.3):
        mixed.root.children[0].local.y = x
        direct, replayed = (renderer.draw() for renderer in arms)
        assert_same_image(*(renderer.image() for renderer in arms))
    assert replayed["draws"] == direct["draws"] and replayed["calls"] < direct["calls"]


@pytest.mark.parametrize(
    "arguments", [{"mode": "atlas"}, {"slots": 4}, {"mode": "slots", "slots": 0}]
)
def test_bad_arguments(arguments):
    with pytest.raises(gx.Error, match="slots"):
        gx.Batching(**arguments)


def test_it_says_when_it_does_not_apply():
    assert "no meshes" in drawn(staged(), [gx.Batching()])[2].notes[0]
