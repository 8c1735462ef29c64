"""Jitter, scale, history and supersampling."""

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._engine.pixels.color import to_linear
from gpuexp._engine.runtime.timing import run_once
from tests import stage
from tests.engine.graph.kit import SIZE, Edit, after, every_kind_of_mesh, kernel, two_boxes

LOG = kernel(
    "<storage, read_write> log: vec4f",
    "log = select(vec4f(), log, frame.has_previous == 1u);"
    "log = vec4f(log.x + 1.0, log.z, frame.time, f32(frame.index));",
)
MOTION = gx.Pass(
    "motion", "fn shade(p: Pixel) -> vec4f { return read_motion(p.uv).xyxy; }", reads=["motion"]
)


def remembering(frame):
    log = gx.Buffer("log", count=1, keep=True)
    return frame.add(gx.Compute("log", LOG, bind={"log": log}, groups=1)).with_history(4)


@pytest.mark.parametrize("arm", [[], [gx.Batching()], [gx.Batching("slots")]], ids=str)
def test_supersampling_is_a_larger_picture_made_small(arm):
    checks = stage.noise(1, 128, mipmaps=True)
    material = gfx.MeshBasicMaterial(map=checks)
    scene = stage.staged(
        stage.box(material, turn=(0.4, 0.5, 0.2), scale=2), gfx.Background.from_color("#fff")
    )
    large = to_linear(gx.render(scene, arm, size=(SIZE[0] * 3, SIZE[1] * 3)) / 255)
    expected = large.reshape(SIZE[1], 3, SIZE[0], 3, 4).mean(axis=(1, 3))
    errors = [
        np.abs(to_linear(gx.render(scene, [*arm, *more], size=SIZE) / 255) - expected).mean()
        for more in ([gx.Supersample(3)], [])
    ]
    assert errors[0] < 0.001 and errors[0] < errors[1] / 5


def test_supersampling_counts_all_of_its_frames(monkeypatch):
    def planted(*arguments, **options):
        row, passes = run_once(*arguments, **options)
        return row | {"gpu_ms": 5, "wall_ms": 7}, [each | {"gpu_ms": 1} for each in passes]

    monkeypatch.setattr("gpuexp._engine.renderer.run_once", planted)
    scene = two_boxes()
    with gx.Renderer(scene, [gx.Supersample(2)], size=SIZE) as renderer:
        row = renderer.draw()
        assert (row["draws"], renderer.passes[0]["draws"]) == (8, 8)
        assert (renderer.passes[0]["gpu_ms"], row["gpu_ms"], row["wall_ms"]) == (4, 20, 28)


def test_jitter_moves_the_samples_and_is_no_motion():
    scene = every_kind_of_mesh()
    shifted = Edit(lambda frame: frame.with_sampling([], jitter=[(1, -1)]))
    plain = after(scene, [MOTION], "position")
    position, motion, depth = after(scene, [shifted, MOTION], "position", "motion", "depth")
    close = np.isclose(position[1:, :-1], plain[:-1, 1:], atol=0.01).all(axis=-1)
    assert close[depth[1:, :-1] > 0].mean() > 0.99
    assert np.abs(motion).max() < 0.01


@pytest.mark.parametrize("order", [1, -1])
def test_a_scale_holds_for_every_technique_but_not_for_the_picture(order):
    half = Edit(lambda frame: frame.with_sampling([], scale=0.5))
    arm = [half, gx.ShadingRate("2x2", passes="lighting")][::order]
    image, depth, rates = after(two_boxes(), arm, "image", "depth", "shading_rate")
    assert (image.shape, depth.shape, rates.shape) == ((48, 64, 4), (24, 32), (3, 4))


def test_a_history_is_rolled_in_unless_the_draw_follows_on():
    scene = two_boxes(animate=lambda time: None)
    with gx.Renderer(scene, [Edit(remembering), MOTION], size=SIZE) as renderer:

        def log(time):
            assert renderer.draw(time)["draws"] == 2
            return renderer.read("log")[0].tolist()

        assert log(1.0) == pytest.approx([5, 59 / 60, 1, 60])
        assert log(61 / 60)[0] == 6
        assert log(3.0) == log(3.0) == pytest.approx([5, 179 / 60, 3, 180])
        scene.camera.local.x += 1  # which no motion vector knows of
        assert log(181 / 60)[0] == 5


STEP = kernel(
    "<storage, read_write> total: vec4u",
    "total += vec4u(1u, frame.has_previous, frame.index, 0u);",
)
COUNTER = gx.Compute(
    "count", STEP, bind={"total": gx.Buffer("total", count=1, keep=True)}, groups=1
)
PING_PONG = gx.Pass(
    "ping_pong",
    "fn shade(pixel: Pixel) -> vec4f { return read_previous_steps(pixel.uv) + 1.0; }",
    reads=[gx.previous("steps")],
    writes="steps",
)
SHOWN = gx.Pass(
    "shown", "fn shade(p: Pixel) -> vec4f { return read_steps(p.uv); }", reads=["steps"]
)


@pytest.mark.parametrize(
    "others",
    [[], [gx.TemporalAA()], [gx.Supersample(2)], [Edit(remembering), gx.Supersample(2)]],
    ids=["alone", "history", "repeats", "both"],
)
def test_state_takes_one_step_a_draw_beside_any_technique(others):
    with gx.Renderer(two_boxes(), [COUNTER, *others, PING_PONG, SHOWN], size=SIZE) as renderer:
        for time in (0.0, 2.0, 2.0 + 1 / 60):
            renderer.draw(time)
        assert renderer.read("total")[0].tolist() == [3, 2, 0 + 1 + 2, 0]
        assert (renderer.read("steps") == 3).all()


@pytest.mark.parametrize("other", [gx.TemporalAA(), gx.Supersample(2)], ids=str)
def test_a_history_is_as_long_beside_a_longer_one_or_repeats(other):
    logs = []
    for arm in ([Edit(remembering)], [other, Edit(remembering)]):
        with gx.Renderer(two_boxes(), arm, size=SIZE) as renderer:
            renderer.draw(1.0)
            renderer.draw(3.0)
            logs.append(renderer.read("log")[0].tolist())
    assert logs[0] == logs[1] == pytest.approx([5, 179 / 60, 3, 180])
