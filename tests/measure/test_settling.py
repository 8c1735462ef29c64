"""The pictures of techniques with a memory, and a winner's on frames that the search never saw."""

from dataclasses import dataclass

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._measure.image_error import players
from gpuexp._measure.image_error.frames import fresh_times, picture_times
from tests.fixtures.tuning import Dim, script_times
from tests.fixtures.workloads import Shade, boxes
from tests.measure.test_picture_check import Drawing, checked

SIZE = (12, 8)
# Its red is so many levels up: `first` at first, then `step` more in each frame, until `last`.
FEEDBACK = """
@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var before: texture_2d<f32>;
@group(0) @binding(2) var drift: texture_storage_2d<r32float, write>;
@group(0) @binding(3) var color: texture_storage_2d<rgba16float, write>;
@group(0) @binding(4) var<uniform> levels: vec3f;
@compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= textureDimensions(color)) { return; }
    let grown = min(textureLoad(before, id.xy, 0).x + levels.y, levels.z);
    let now = select(levels.x, grown, frame.has_previous == 1u);
    textureStore(drift, id.xy, vec4f(now));
    let shown = linear_to_srgb(textureLoad(source, id.xy, 0).rgb) + vec3f(now / 255.0, 0.0, 0.0);
    textureStore(color, id.xy, vec4f(srgb_to_linear(shown), 1.0));
}"""


@dataclass(frozen=True)
class Feedback:
    last: float = 18
    history: int = 0
    step: float = 0.25

    def apply(self, frame):
        drift = gx.Texture("drift", format="r32float")
        bind = {"source": "color", "before": gx.previous(drift), "drift": drift}
        bind["levels"] = 3, self.step, self.last
        frame = frame.add(gx.Compute("feedback", FEEDBACK, bind=bind))
        return frame.with_history(self.history) if self.history else frame


def wall(duration=0):
    """Black all over, so that a level more is exactly that."""
    mesh = gfx.Mesh(gfx.plane_geometry(99, 99), gfx.MeshBasicMaterial(color="black"))
    camera = gfx.PerspectiveCamera()
    camera.local.z = 3
    scene = gx.Scene(mesh, camera, animate=(lambda time: None) if duration else None)
    scene.duration = duration
    return scene


def compare(scene, arm, **options):
    return gx.compare(
        scene, {"base": [], "arm": arm}, size=SIZE, trials=1, progress=False, **options
    )


def tune(scene, make, over, **bounds):
    return gx.tune(scene, make, over=over, size=SIZE, trials=3, budget=3600, **bounds)


def said(results):
    return " ".join(repr(results).split())


@pytest.mark.parametrize(("history", "duration"), [(0, 0), (0, 2), (2, 2)])
def test_compare_reports_the_settled_error_in_every_frame(history, duration):
    results = compare(wall(duration), [Feedback(history=history)])
    assert set(results._runs[0].errors.query("arm == 'arm'")["max_error"]) == {18}
    assert results.images["arm"][0, 0, 0] == 18 and "frames to settle" in said(results)
    assert "still growing" not in said(results)


@pytest.mark.parametrize("history", [0, 2])
def test_tune_rejects_an_error_that_grows_past_the_bound(history, monkeypatch):
    script_times(monkeypatch)

    def make(last):
        return [Feedback(last, history), Dim(ms=20 / last)]

    results = tune(wall(), make, {"last": [3, 18]}, max_error=4)
    assert results.best == {"last": 3}
    assert results.candidates.set_index("last").loc[18, "reason"] == "max error 18 is over 4"


def test_an_error_that_never_settles_is_named_and_rejected(monkeypatch):
    monkeypatch.setattr(players, "_RUNS", (4, 60, 70))
    endless = [Feedback(last=255, step=0.1)]
    assert "still growing after 134 frames" in said(compare(wall(), endless))
    with pytest.warns(UserWarning, match="its error was still growing after 134 frames"):
        assert tune(wall(), lambda only: endless, {"only": [0]}, max_error=200).best is None


def test_the_users_own_drawing_settles_too():
    def fading(time):
        return np.full((8, 8, 4), (min(len(arm.times), 50), 0, 0, 255), np.uint8)

    arm = Drawing(fading)
    run = checked({"base": lambda _: np.full((8, 8, 4), (0, 0, 0, 255), np.uint8), "arm": arm})
    assert list(run.errors["max_error"]) == [0, 0, 50, 50] and min(arm.times) == 0


def test_a_memory_that_the_baseline_shares_is_no_error(monkeypatch):
    """Nor is a picture that follows the frame's index, in an arm that has no need to settle."""
    blink = Shade("return color + vec4f(0, f32(frame.index % 7u) / 7.0, 0, 0);")
    results = compare(wall(), [Feedback(last=3), blink], reference=[blink])
    assert results.summary().loc["arm", "max_error"] == 3

    script_times(monkeypatch)
    shared = [Feedback(last=8), blink]
    over, options = {"ms": [2.0, 4.0]}, {"baseline": shared, "max_error": 0}
    results = tune(wall(), lambda ms: [*shared, Dim(ms=ms)], over, **options)
    assert results.best == {"ms": 2.0} and not results.candidates["max_error"].any()


def test_a_memory_that_does_not_show_is_not_waited_for():
    results = compare(boxes(), [gx.Culling()], reference=[gx.Supersample(2)])
    assert results.meta["settling"] is None and "settle" not in said(results)


def spiking(usual, ms):
    """`usual` levels of red, but 165 in three frames that lie between the pairs compared."""
    level = f"select({usual}.0, 165.0, abs(read_time() * 60.0 - 85.25) < 1.5) / 255.0"
    return Dim(ms=ms, body=f"vec4f(srgb_to_linear(vec3f({level}, 0, 0)), 1)")


def test_a_winner_near_its_bound_is_confirmed_on_all_the_other_frames(monkeypatch, tmp_path):
    script_times(monkeypatch)
    steady = Dim(ms=5, body="vec4f(srgb_to_linear(vec3f(150.0 / 255.0, 0, 0)), 1)")
    kinds = {"spiking": spiking(150, ms=2), "steady": steady}
    assert compare(wall(10), [kinds["spiking"]]).summary().loc["arm", "max_error"] == 150
    results = tune(wall(10), lambda kind: kinds[kind], {"kind": list(kinds)}, max_error=155)
    loser = results.candidates.set_index("kind").loc["spiking"]
    assert results.best == {"kind": "steady"} and loser["max_error"] == 165
    assert loser["reason"] == "on fresh frames, max error 165 is over 155"
    results.save(tmp_path / "tuned.gpuexp")
    loaded = gx.Results.load(tmp_path / "tuned.gpuexp")
    assert "confirmed on 558 fresh frames, which are all the rest of the animation" in said(loaded)


@pytest.mark.parametrize(
    ("duration", "given", "counts"),
    [(0, None, (2, 64)), (1, None, (0, 0)), (10, None, (42, 558)), (10, (1, 2), (4, 4))],
)
def test_fresh_frames_are_not_those_of_the_search(duration, given, counts):
    seen = np.array(picture_times(duration, given))
    for thorough, count in zip((False, True), counts, strict=True):
        times = fresh_times(duration, given, thorough=thorough)
        assert sum(abs(seen - time).min() > 1e-3 for time in times) == count
    assert len(set(fresh_times(600, None, thorough=True))) == 1800
