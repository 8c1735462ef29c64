"""`diagnose` on scenes. What is planted is many times the rest, so that noise cannot hide it."""

import re
import time
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._data.diagnosis import Cost, Measured, TextureReads
from gpuexp._measure.diagnose import subject as subjects
from gpuexp._measure.diagnose.scenes import SceneSubject
from gpuexp._measure.diagnose.subject import WHOLE, Experiment, Subject
from gpuexp._measure.options import Options
from gpuexp._measure.targets.lineup import Lineup
from tests import stage
from tests.benchmarks.planted.parts import among, bystanders, grid, lamps, named, sheets
from tests.fixtures.tuning import Dim

pytestmark = pytest.mark.filterwarnings("ignore:Frame times drifted")

QUICK = {"size": (96, 64), "progress": False, "seed": 1, "trials": 1}
HOSTILE = "<b>$x$</b> =1+1"


@pytest.fixture(autouse=True, scope="module")
def budgets_of_frames():
    """A second of a budget is 100 frames, so that a busy machine takes no trial away."""
    frames, draw = [], gx.Renderer.draw

    def counted(*arguments, **options):
        frames.append(None)
        return draw(*arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gx.Renderer, "draw", counted)
        patch.setattr(subjects, "perf_counter", lambda: len(frames) / 100)
        yield


def first(found, kind):
    return found.costs[found.costs.kind == kind].iloc[0]


def test_a_dense_mesh_is_geometry_and_comes_first_with_its_material():
    scan = stage.mesh(grid(60_000), gfx.MeshStandardMaterial(color="#123"), scale=0.3, name="scan")
    scan.material.name = "bronze"
    scene = stage.staged(*among([scan], bystanders(12, 0), 0))
    found = gx.diagnose(scene, candidates=[], budget=10, **QUICK)
    assert found.bound == "geometry" and found.shares.share.sum() == pytest.approx(1)
    assert first(found, "object")["name"] == "Mesh 'scan'"
    assert first(found, "material")["name"] == "MeshStandardMaterial 'bronze'"
    assert first(found, "pass")["name"] == "gbuffer"
    assert found.costs["name"].is_unique and (found.costs.low <= found.costs.high).all()


@pytest.mark.parametrize(
    "given",
    [[], [gx.Batching(), gx.Bundles()], [gx.Culling()], [gx.ComputeRaster(shadows=False)]],
    ids=["plain", "batched", "culled", "compute"],
)
def test_experiments_are_stamped_and_draw_what_they_should(given):
    scan = stage.mesh(grid(20_000), gfx.MeshBasicMaterial(), scale=0.3)
    dots = gfx.Points(gfx.Geometry(positions=np.eye(3, dtype="f4")), gfx.PointsMaterial(aa=False))
    scene = stage.staged(scan, dots, stage.box(gfx.MeshBasicMaterial(), (1.5, 0, 0)))
    lineup = Lineup(scene, {"baseline": gx.Arm(given)}, Options(size=(64, 48), seed=1))
    subject = SceneSubject(lineup, [])
    list(subject.open())
    for experiment in (WHOLE, Experiment(fewer_pixels=True), Experiment(no_draws=True)):
        assert subject.draw(experiment, 0).is_stamped
    if given == [gx.Culling()]:  # Its draws are chosen by passes that an experiment must not stop.
        subject.draw(Experiment(fewer_pixels=True), 0)
        assert subject.baseline.renderer.read("depth")[:12, :16].any()
    without = Experiment(left_out=frozenset([scan, dots]))
    subject.draw(without, 0)
    picture = subject._renderer_for(without).image()
    subject.close()
    scan.visible = dots.visible = False
    assert np.array_equal(picture, gx.render(scene, given, size=(64, 48)))


def test_a_light_that_draws_everything_again_comes_first():
    lantern = named(gfx.PointLight(cast_shadow=True), "lantern")
    mesh = stage.mesh(gfx.sphere_geometry(0.9, 96, 48), gfx.MeshStandardMaterial())
    scene = stage.staged(mesh, lights=[*lamps(3, 0), lantern], shadow_size=128)
    found = gx.diagnose(scene, candidates=[], budget=10, **QUICK)
    assert first(found, "light")["name"] == "PointLight 'lantern'"


def test_a_wall_is_an_occluder_and_no_negative_cost():
    wall = stage.sheet(gfx.MeshBasicMaterial(), (0, 0, 2), scale=20, name="wall")
    glass = stage.mesh(sheets(20), gfx.MeshStandardMaterial(opacity=0.1))
    scene = stage.staged(wall, glass, lights=lamps(8, 0))
    found = gx.diagnose(scene, candidates=[], budget=40, **QUICK)
    row = found.costs.set_index("name").loc["Mesh 'wall'"]
    assert np.isnan(row.ms) and row.occluded_ms > found.shares.ms.sum()
    assert (found.costs.ms.dropna() >= 0).all() and "Mesh 'wall' is an occluder" in str(found)


def test_a_streamed_texture_is_uploads_and_its_object_comes_first():
    film = gfx.Texture(np.full((1024, 2048, 4), 255, np.uint8), dim=2)
    screen = stage.sheet(gfx.MeshBasicMaterial(map=gfx.TextureMap(film)), name="screen")

    def animate(time):
        film.data[0, 0, 0] = round(60 * time) % 256
        film.update_full()

    scene = stage.staged(screen, stage.box(gfx.MeshBasicMaterial()), animate=animate)
    found = gx.diagnose(scene, candidates=[], budget=20, **QUICK | {"size": (16, 16)})
    assert found.bound == "uploads" and first(found, "object")["name"] == "Mesh 'screen'"


@dataclass(frozen=True)
class Broken:
    def apply(self, frame):
        raise gx.Error("it has no such pass")


def test_a_frame_that_nothing_improves_gets_no_advice():
    scene = stage.staged(stage.box(gfx.MeshBasicMaterial()), animate=lambda _: time.sleep(0.03))
    candidates = [Dim(), Broken(), gx.TaskAtlas()]
    options = QUICK | {"size": (16, 16), "budget": 10}
    found = gx.diagnose(scene, [gx.Bundles()], candidates=candidates, **options)
    assert found.bound == "cpu" and found.techniques == [gx.Bundles()]
    outcomes = dict(zip(found.fixes.fix, found.fixes.outcome, strict=True))
    assert (outcomes["Broken()"], outcomes["TaskAtlas()"]) == ("failed", "does not apply")
    said = " ".join(str(found).split())
    assert "nothing is recommended" in said and "it has no such pass" in said
    exec(found.code, names := {})
    assert names["techniques"] == [gx.Bundles()]


@pytest.fixture(scope="module")
def crowd():
    """Bound by its draws, which Python makes one at a time."""
    shape, material = gfx.plane_geometry(0.01, 0.01), gfx.MeshBasicMaterial()
    meshes = [stage.mesh(shape, material, (at / 1000 - 1, 0, 0)) for at in range(2000)]
    scene = stage.staged(*meshes)
    scene.name, material.name = HOSTILE, HOSTILE
    options = QUICK | {"size": (32, 24), "trials": 8, "budget": 12}
    return scene, gx.diagnose(scene, candidates=[gx.Batching()], **options)


def test_the_advice_is_confirmed_and_runs_when_pasted(crowd):
    scene, found = crowd
    assert found.techniques == [gx.Batching()]
    assert found.summary().verdict.tolist() == ["same", "faster"]
    exec(found.code, names := {})
    with gx.Renderer(scene, names["techniques"], size=(32, 24)) as renderer:
        assert renderer.draw()["draw_calls"] < 10
        assert np.array_equal(renderer.image(), gx.render(scene, size=(32, 24)))


def test_the_answer_fits_one_screen_and_names_stay_text(crowd):
    _, found = crowd
    lines = str(found).splitlines()
    assert len(lines) <= 40 and max(map(len, lines)) <= 120
    assert "One fix makes it" in " ".join(lines[:2]) and "gx.Batching()" in str(found)
    assert "<b>$x$" not in found._repr_html_() and "&lt;b&gt;$x$" in found._repr_html_()


def test_a_large_cost_that_noise_hides_is_not_called_even(crowd, monkeypatch):
    _, found = crowd
    diagnosis = found._runs[0].meta.diagnosis
    ms = found.shares.ms.sum() / 2
    monkeypatch.setattr(diagnosis, "costs", [Cost("object", "statue", Measured(ms, 0, 2 * ms))])
    assert "statue may cost" in str(found) and "objects, none" not in str(found)
    monkeypatch.setattr(diagnosis, "costs", [])
    assert "2,000 objects, none was found to stand out" in str(found)
    monkeypatch.setattr(found._runs[0].meta, "stopped", "interrupted")
    assert "stand out" not in str(found)


@pytest.mark.parametrize(
    ("fill", "title"),
    [
        (Measured(1, 0, 2), "Bound by the CPU"),
        (Measured(1, 0, 9), "Seems to be bound by the CPU"),
        (Measured(4.9, 4, 6), "Bound by the CPU, closely followed by fill"),
    ],
)
def test_the_chart_claims_no_more_than_was_measured(crowd, monkeypatch, fill, title):
    _, found = crowd
    diagnosis = found._runs[0].meta.diagnosis
    shares = dict.fromkeys(diagnosis.shares, Measured(0.0584, 0.05, 0.06))
    monkeypatch.setattr(diagnosis, "shares", shares | {"cpu": Measured(5, 4, 6), "fill": fill})
    texts = found.plot("diagnosis").findobj(lambda each: hasattr(each, "get_text"))
    assert {title, "0.058 ms"} <= {each.get_text() for each in texts}


@pytest.mark.parametrize(
    ("ms", "said"),
    [
        (Measured(6, 5, 7), r"shading, 6\.0+ ms \(5.* is texture reads"),
        (Measured(1, 0, 3), "most 3"),
    ],
)
def test_texture_reads_are_saved_and_said(crowd, monkeypatch, tmp_path, ms, said):
    _, found = crowd
    assert "texture" not in str(found)
    monkeypatch.setattr(found._runs[0].meta.diagnosis, "texture_reads", TextureReads(ms, 2, 1))
    found.save(tmp_path / "found.gpuexp")
    assert re.search(said, str(gx.Results.load(tmp_path / "found.gpuexp")))


def test_it_saves_loads_and_exports(crowd, tmp_path):
    _, found = crowd
    found.save(tmp_path / "found.gpuexp")
    loaded = gx.Results.load(tmp_path / "found.gpuexp")
    assert (loaded.bound, loaded.code, str(loaded)) == (found.bound, found.code, str(found))
    assert loaded.techniques == [gx.Batching()]
    for kind in ("shares", "costs", "fixes"):
        pd.testing.assert_frame_equal(getattr(loaded, kind), getattr(found, kind))
    loaded.export(tmp_path / "costs.csv", kind="costs")
    assert pd.read_csv(tmp_path / "costs.csv").ms.tolist() == pytest.approx(found.costs.ms.tolist())
    loaded.export(tmp_path / "chart.svg")
    assert "Where the time goes" in (tmp_path / "chart.svg").read_text("utf-8")


@pytest.mark.parametrize("ending", [KeyboardInterrupt, RuntimeError])
def test_an_early_end_keeps_what_was_found_and_leaves_the_scene(monkeypatch, ending):
    mover = stage.box(gfx.MeshStandardMaterial())
    state = {"is_leaving_out": False}

    def animate(time):
        mover.local.x = time / 10
        if state.pop("is_leaving_out", False):
            raise ending

    def trials(self, experiments, *arguments, trials=Subject.trials):
        experiments = list(experiments)
        steps = trials(self, experiments, *arguments)
        if not any(each.left_out for each in experiments):
            return (yield from steps)
        draw = self.draw

        def failing(experiment, time):
            state["is_leaving_out"] = any(experiment.left_out)
            return draw(experiment, time)

        monkeypatch.setattr(self, "draw", failing)
        return (yield from steps)

    scene = stage.staged(mover, stage.floor(), animate=animate)
    before = gx.render(scene, size=(32, 24), time=3)
    monkeypatch.setattr(Subject, "trials", trials)
    if ending is KeyboardInterrupt:
        with pytest.warns(UserWarning, match="Interrupted; what was found"):
            found = gx.diagnose(scene, budget=1, **QUICK)
    else:
        with pytest.raises(RuntimeError) as caught:
            gx.diagnose(scene, budget=1, **QUICK)
        found = caught.value.results
    assert found.shares.ms.sum() > 0 and found.techniques == []
    assert "ended before a fix was confirmed" in " ".join(str(found).split())
    assert mover.local.x == pytest.approx(0.3) and mover.visible
    assert np.array_equal(gx.render(scene, size=(32, 24), time=3), before)


def test_an_animate_that_stays_broken_leaves_what_was_found(monkeypatch):
    def animate(time):
        if asked:
            raise RuntimeError("no more data")

    asked, items = [], SceneSubject.items
    monkeypatch.setattr(SceneSubject, "items", lambda self: asked.append(1) or items(self))
    scene = stage.staged(stage.box(gfx.MeshBasicMaterial()), animate=animate)
    with pytest.raises(RuntimeError, match="no more data") as caught:
        gx.diagnose(scene, budget=0, **QUICK)
    assert caught.value.results.shares.ms.sum() > 0


@pytest.mark.parametrize(("slowdown", "searches"), [(1, 1), (100, 2)])
def test_what_was_timed_at_idle_clocks_is_timed_again(monkeypatch, slowdown, searches):
    state, draw, fixes, items = Counter(), SceneSubject.draw, SceneSubject.fixes, SceneSubject.items

    def clocked(self, experiment, time):
        """The GPU takes 1 ms, or `slowdown` until the search for fixes has begun."""
        sample, ms = draw(self, experiment, time), 1 if state["fixes"] else slowdown
        return replace(sample, row=sample.row | {"gpu_ms": ms, "wall_ms": ms + sample.cpu_ms})

    monkeypatch.setattr(SceneSubject, "draw", clocked)
    monkeypatch.setattr(SceneSubject, "fixes", lambda x: state.update(["fixes"]) or fixes(x))
    monkeypatch.setattr(SceneSubject, "items", lambda x: state.update(["items"]) or items(x))
    scene = stage.staged(stage.box(gfx.MeshBasicMaterial()))
    found = gx.diagnose(scene, candidates=[], budget=6, **QUICK | {"size": (16, 16)})
    assert state["items"] == searches
    assert found.shares.ms[["geometry", "fill", "shading"]].sum() < 5


def test_a_pose_that_was_set_by_hand_is_kept():
    ball = stage.morphing_ball(gfx.MeshBasicMaterial())

    def animate(time):
        ball.local.x, scene.camera.local.y, ball.morph_target_influences = time, time, [time, 0]

    scene = stage.staged(ball, animate=animate)
    scene.animate(0.5)
    gx.diagnose(scene, candidates=[], budget=0, **QUICK)
    assert (ball.local.x, scene.camera.local.y, ball.morph_target_influences[0]) == (0.5,) * 3


def test_cards_are_diagnosed_by_their_passes():
    found = gx.diagnose(gx.scenes.cards(2), candidates=[], budget=0.5, **QUICK)
    assert set(found.costs.kind) == {"pass"}


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (gfx.Scene, {}, "give its renderer"),
        (lambda: "a.glb", {}, r"gx.load\('a.glb'\)"),
        (lambda: gx.Arrays(x=np.zeros(4, "f4")), {}, "diagnose is for frames"),
        (lambda: lambda time: None, {}, "makes no wgpu call"),
        (lambda: lambda time: None, {"size": (8, 8)}, "draws at its own size"),
        (lambda: lambda time: None, {"candidates": [gx.Batching()]}, "are for a scene"),
        (stage.staged, {"max_flip": 2}, "max_flip"),
        (stage.staged, {"budget": -1}, "budget"),
        (stage.staged, {"metric": "gpu_ms"}, "an option of diagnose"),
        (stage.staged, {"candidates": [gx.Batching]}, "holds a class"),
    ],
)
def test_bad_arguments_are_named(target, options, message):
    with pytest.raises(gx.Error, match=message):
        gx.diagnose(target(), **options)
