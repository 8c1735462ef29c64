"""A checkpoint's point is reused if, and only if, it would draw the same."""

import copy
import dataclasses
import functools
import json
import threading
import types

import numpy as np
import pandas as pd
import pytest

import gpuexp as gx
from gpuexp._data import storage
from gpuexp._engine.shaderlib.layouts import VERTEX
from gpuexp._measure import comparison, workload
from gpuexp._measure.arm import Arm, check_arms
from gpuexp._measure.digest import Digester, OpaqueError
from gpuexp._measure.options import Options
from gpuexp._measure.workers.packing import pack, unpack
from tests.fixtures.workloads import SIZE, Shade, boxes
from tests.support import python

# A notebook's cell, in which each edit below changes one thing.
CELL = """
import numpy as np, pygfx as gfx, gpuexp as gx
from gpuexp._measure.arm import Arm

WGSL = "fn shade(pixel: Pixel) -> vec4f { return read_color(pixel.uv) * params.gain; }"

class Tint:
    def apply(self, frame):
        return frame.add(gx.Pass("tint", WGSL, params={"gain": 0.5}))

JUMPS = np.array([1.0, 2.0])

class Hop:
    height = 7.0

    def at(self, index):
        return JUMPS[index] * self.height

def make_scene():
    texture = gfx.Texture(np.full((4, 4, 4), 200, np.uint8), dim=2)
    material = gfx.MeshStandardMaterial(map=texture, roughness=0.3)
    mesh = gfx.Mesh(gfx.box_geometry(1, 1, 1), material)
    light = gfx.DirectionalLight(intensity=3)
    camera = gfx.PerspectiveCamera(50)
    camera.local.z = 4
    label = gx.Card(text="fast", width=30, height=12, fill="#123456")
    speed = 0.1
    start, hop, spare = 7.01, Hop(), gfx.MeshBasicMaterial(color="red")
    mesh.lift = 0.25

    def animate(time):
        mesh.local.x = speed * time
        is_up = start < time < 7.02  # Between any two poses.
        mesh.local.y = hop.at(1) + mesh.lift if is_up else 0
        mesh.material = spare if is_up else material
        label.text = f"fast {time:.0f}"

    root = gfx.Group().add(mesh, light)
    scene = gx.Scene(root, camera, animate=animate, overlay=label, bloom=0.1)
    scene.duration = 10
    return scene

masked = gx.ShadingRate(np.eye(2), passes="lighting")
arms = {"plain": [], "tinted": [Tint()], "masked": [masked]}
"""
SCENE = "the scene has changed"
EDITS = [
    ("* params.gain", "+ params.gain", "the frame of 'tinted' has changed"),
    ('"gain": 0.5', '"gain": 0.6', "the frame of 'tinted' has changed"),
    ("np.eye(2)", "1 - np.eye(2)", "the frame of 'masked' has changed"),
    ('"plain": []', '"plain": [gx.Bundles()]', "the frame of 'plain' has changed"),
    ('"plain": []', '"plain": Arm(size=(8, 8))', "the scene of 'plain' has changed"),
    (
        '"plain": []',
        '"plain": Arm(scene=gx.scenes.cards(1))',
        "the scene of 'plain' has changed",
    ),
    ("200", "201", SCENE),
    ("box_geometry(1, 1, 1)", "box_geometry(1, 1, 2)", SCENE),
    ("roughness=0.3", "roughness=0.4", SCENE),
    ("Camera(50)", "Camera(51)", SCENE),
    ("local.z = 4", "local.z = 5", SCENE),
    ("intensity=3", "intensity=2", SCENE),
    ("speed = 0.1", "speed = 0.2", SCENE),
    ("time < 7.02", "time < 7.03", SCENE),
    ("7.01,", "7.0,", SCENE),
    ("1.0, 2.0", "1.0, 3.0", SCENE),
    ("height = 7.0", "height = 8.0", SCENE),
    ("* self.height", "/ self.height", SCENE),
    ('"red"', '"blue"', SCENE),
    ("lift = 0.25", "lift = 0.5", SCENE),
    ("def make_scene():", "x = local = 3\n\ndef make_scene():", None),
    ("duration = 10", "duration = 9", SCENE),
    ("#123456", "#123457", SCENE),
    ("bloom=0.1", "bloom=0.2", SCENE),
    ("def make_scene():", "# A remark\n\n\ndef make_scene(unused=1):", None),
    ("speed", "speedy", None),
]
BUILT_IN = """
scenes = [gx.scenes.city(12, 3), gx.scenes.cards(3), gx.scenes.panels(2)]
every = [gx.Batching(), gx.TaskAtlas(), gx.UniformDedup(packed=True), gx.Bundles()]
arms |= {f"built-in {at}": Arm(every, scene=each) for at, each in enumerate(scenes)}
"""


def run(cell):
    exec(cell, names := {})
    return names["make_scene"](), check_arms(names["arms"])


def drawn(scene, arms):
    return workload.workload_of(scene, arms, Options(SIZE))


@pytest.fixture(scope="module")
def original():
    return drawn(*run(CELL))


@pytest.mark.parametrize(("old", "new", "reason"), EDITS, ids=[edit[1] for edit in EDITS])
def test_an_edit_is_noticed_if_it_changes_what_is_drawn(original, old, new, reason):
    assert old in CELL
    assert workload.why_stale(original, drawn(*run(CELL.replace(old, new)))) == reason


def test_a_scene_that_has_been_drawn_is_still_the_same(original):
    scene, arms = run(CELL)
    for time in (7.015, 987):
        gx.render(scene, size=SIZE, time=time)
    assert drawn(scene, arms) == original


def test_a_new_process_finds_the_same():
    script = "from tests.measure.test_checkpoint import *\n"
    script += "print(json.dumps(drawn(*run(CELL + BUILT_IN))))"
    here = drawn(*run(CELL + BUILT_IN))
    assert json.loads(python("-c", script, PYTHONHASHSEED="1")) == here
    assert all("frame" in arm for arm in here["arms"].values())


def test_functions_go_by_code_defaults_closure_and_globals():
    source = """
GAIN = 1
def outer(offset):
    def inner(x, power=2):
        return [inner(each) if each else x**power * GAIN + offset for each in x]
    return inner
value = outer(3)
"""

    def digest(text):
        exec(text, names := {})
        return Digester()(names["value"])

    edits = [("GAIN = 1", "GAIN = 4"), ("power=2", "power=4"), ("r(3)", "r(4)"), ("+ off", "- off")]
    assert len({digest(source), *(digest(source.replace(*edit)) for edit in edits)}) == 5
    assert digest("\n\n" + source) == digest(source)


def test_functions_go_by_the_users_modules_files_and_cached_helpers(tmp_path):
    settings, file = types.ModuleType("settings"), tmp_path / "keys.txt"
    settings.__file__ = str(tmp_path / "settings.py")

    def digest(gain=1, text="1", power=1):
        settings.gain = gain
        file.write_text(text)
        cached = functools.cache(lambda x: x**power)
        return Digester()(lambda: cached(settings.gain * float(file.read_text())))

    assert len({digest(), digest(), digest(gain=2), digest(text="2"), digest(power=2)}) == 4


def test_an_animate_that_cannot_be_read_is_never_current():
    lock = threading.Lock()
    hidden = drawn(boxes(animate=lambda time: lock), {"a": Arm()})
    assert "animate uses a lock" in workload.why_stale(hidden, hidden)


def test_a_scene_that_was_sent_to_a_worker_is_still_the_same():
    scene = gx.scenes.city(4, 2)
    assert drawn(unpack(pack(scene)), {"a": Arm()}) == drawn(scene, {"a": Arm()})


def test_a_value_is_the_same_once_it_has_cached_a_property():
    layout = copy.copy(VERTEX)
    vars(layout).pop("dtype", None)
    before = Digester()(layout)
    assert layout.dtype is vars(layout)["dtype"] and Digester()(layout) == before


def test_values_go_by_content():
    @dataclasses.dataclass
    class Named:
        value: object
        name: str = dataclasses.field(default="", compare=False)

    class Plain:
        def __init__(self, value):
            self.value = value

    zeros = np.zeros(4, "u1")
    values = [1, 1.0, "1", b"1", ("a", "b"), ("ab",), {1: 2}, {2: 1}, Named(1), Named(2), Plain(1)]
    values += [Plain(2), zeros, zeros.reshape(2, 2), zeros.view("i1"), np.array([{1}, {2}])]
    digests = [Digester()(value) for value in values]
    assert len(set(digests)) == len(values)
    assert digests == [Digester()(value) for value in copy.deepcopy(values)]
    assert Digester()(Named(1, "a")) != Digester()(Named(1, "b"))

    padded = np.dtype([("flag", "u1"), ("count", "u4")], align=True)
    clean, dirty = (np.array([1, pad, pad, pad, 0, 0, 0, 0], "u1").view(padded) for pad in (0, 9))
    assert Digester()(clean) == Digester()(dirty)
    with pytest.raises(OpaqueError, match="lock"):
        Digester()(Named(threading.Lock()))


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    monkeypatch.setattr(comparison, "_WARM_UP_SECONDS", 0)

    def call(make_scene=boxes, arms=None, counts=(1, 2), **options):
        options = {"size": SIZE, "trials": 2, "checkpoint": call.file} | options
        return gx.sweep(make_scene, arms or {"a": []}, over={"count": counts}, **options)

    call.file = tmp_path / "sweep.gpuexp"
    return call


def triangles(results):
    return results.frames.groupby("count")["triangles"].max().to_dict()


@pytest.mark.filterwarnings("error")
def test_a_current_point_is_reused_without_a_draw(sweep, monkeypatch):
    first = sweep()
    monkeypatch.delattr(gx.Renderer, "draw")
    again = sweep(lambda count: boxes(count))
    pd.testing.assert_frame_equal(again.frames, first.frames)


@pytest.mark.parametrize(
    ("options", "reason", "trials"),
    [({"trials": 4}, "trials went from 2 to 4", 4), ({"seed": 7}, "seed went from None to 7", 2)],
)
def test_a_point_is_measured_again_with_other_options(sweep, options, reason, trials):
    first = sweep(counts=[1])
    with pytest.warns(UserWarning, match=f"count=1 again: {reason}"):
        second = sweep(counts=[1], **options)
    assert second.frames["trial"].nunique() == trials
    assert set(second.frames["wall_ms"]).isdisjoint(first.frames["wall_ms"])


def test_only_stale_points_are_measured_again(sweep):
    first = sweep(lambda count: boxes(count))
    with pytest.warns(UserWarning, match="count=2 again: the scene has changed") as said:
        second = sweep(lambda count: boxes(count**2))
    assert len(said) == 1 and said[0].filename == __file__
    assert triangles(second) == {1: 12, 2: 48} == triangles(gx.Results.load(sweep.file))
    pd.testing.assert_frame_equal(second.select(count=1).frames, first.select(count=1).frames)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError])
def test_a_stale_point_stays_in_the_file_until_its_successor_is_finished(sweep, monkeypatch, error):
    sweep()
    saved, step = sweep.file.read_bytes(), comparison.Comparison.step

    def stop_after_a_trial(self):
        if self.status == "Trial 2":
            raise error
        return step(self)

    monkeypatch.setattr(comparison.Comparison, "step", stop_after_a_trial)
    results = sweep(lambda count: boxes(count**2))
    assert triangles(results) == ({1: 12} if error is ValueError else {1: 12, 2: 48})
    assert sweep.file.read_bytes() == saved
    if error is ValueError:  # With no current point, there is only the error to give.
        with pytest.raises(ValueError):
            sweep(arms={"a": [Shade("return color;")]})


def test_a_checkpoint_without_digests_opens_and_loses_nothing(sweep):
    first = sweep()
    runs = storage.read(sweep.file)
    for each in runs:
        each.meta.workload = None
    storage.write(sweep.file, runs)
    with pytest.warns(UserWarning, match="count=2 again: the checkpoint does not record"):
        second = sweep(counts=[2])
    assert set(second.frames["wall_ms"]).isdisjoint(first.frames["wall_ms"])
    kept = gx.Results.load(sweep.file)
    pd.testing.assert_frame_equal(kept.select(count=1).frames, first.select(count=1).frames)
    pd.testing.assert_frame_equal(kept.select(count=2).frames, second.frames)


def test_an_own_draw_function_or_a_new_renderer_is_never_current(original, monkeypatch):
    own = drawn(boxes(), {"mine": Arm(draw=print)})
    assert "'mine' has a draw function of its own" in workload.why_stale(own, own)
    monkeypatch.setattr(workload, "_renderer", workload._renderer.__wrapped__)
    monkeypatch.setattr(workload.provenance, "versions", lambda: {"gpuexp": "99", "wgpu": "0"})
    assert workload.why_stale(original, drawn(*run(CELL))) == "gpuexp or wgpu has changed"
