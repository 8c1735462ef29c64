"""What `gpuexp diff` says of pictures and counters. Times have their tests in test_commands.py."""

from dataclasses import dataclass, replace

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._data import pictures as thumbnails
from gpuexp._measure.signature import picture_signature
from tests.fixtures.synthetic import make_run, picture
from tests.fixtures.workloads import SIZE, boxes

COSTS = {"a": 10, "b": 5}


class Painted:
    def __init__(self, paint):
        self.paint = paint

    def draw(self, time):
        self.time = time

    def image(self):
        return self.paint(self.time)


def signed(paint, duration=10, **meta):
    """Arm "a" is the one that `paint` draws."""
    arms = {"a": Painted(paint), "b": Painted(still)}
    return make_run(COSTS, trials=3, picture_signature=picture_signature(arms, duration), **meta)


def still(time):
    return picture()


def one_pixel(time):
    image = picture()
    image[5, 5, 0] += 1
    return image


def odd_frames(time):
    return picture() * np.uint8(round(time * 60) % 2 == 0)


@pytest.fixture
def diff(gpuexp):
    def call(old, new, *flags, widths=(None, None)):
        for name, run, width in zip(("old", "new"), (old, new), widths, strict=True):
            gx.Results([run]).save(name, image_width=width)
        return gpuexp("diff", "old", "new", *flags)

    return call


def test_too_few_trials_are_no_pass(diff):
    old = make_run({"a": 10}, trials=3)
    slow = make_run({"a": 40}, trials=3)
    slow.frames["wall_ms"] *= np.array([0.6, 1, 1.7])[slow.frames["trial"]]
    status, said = diff(old, slow)
    assert status == 0 and "could not tell" in said and "No regression" not in said
    assert diff(old, slow, "--fail-on", "inconclusive")[0] == 1
    status, said = diff(make_run(COSTS), make_run(COSTS, seed=1), "--fail-on", "inconclusive")
    assert status == 0 and "No regression found" in said


def test_other_animation_times_are_listed(diff):
    old, new = (make_run(COSTS, trials=3, times=[time]) for time in (0, 5))
    assert "different parts of the animation" in diff(old, new)[1]
    assert "different parts" not in diff(old, old)[1]


def test_an_edit_inside_a_technique_is_listed(gpuexp):
    def measure(name, operator, gain):
        @dataclass(frozen=True)
        class Tint:
            def apply(self, frame):
                body = f"return read_color(pixel.uv) {operator} params.gain;"
                wgsl = f"fn shade(pixel: Pixel) -> vec4f {{ {body} }}"
                return frame.add(gx.Pass("tint", wgsl, params={"gain": gain}))

        gx.compare(boxes(1), {"tinted": [Tint()]}, size=SIZE, trials=1).save(name)
        return gpuexp("diff", "old", name)[1]

    assert "Changed in" not in measure("old", "*", 1.0)
    edited, retuned = measure("edited", "/", 1.0), measure("retuned", "*", 0.5)
    assert "WGSL of tinted: pass 'tint'." in edited and "parameters" not in edited
    assert "Changed in the parameters of tinted: " in retuned and "WGSL" not in retuned


def test_a_green_sphere_and_a_finer_magenta_one(gpuexp):
    triangles = []
    for name, color, segments in (("old", "green", 8), ("new", "magenta", 16)):
        geometry = gfx.sphere_geometry(1, segments, segments)
        triangles.append(len(geometry.indices.data))
        scene = gx.Scene(gfx.Mesh(geometry, gfx.MeshBasicMaterial(color=color)))
        gx.compare(scene, {"base": []}, size=SIZE, trials=1).save(name)
    status, said = gpuexp("diff", "old", "new")
    assert status == 0 and "The picture of base has changed" in said
    assert "triangles from {} to {}".format(*triangles) in said
    for what, expected in {"pictures": 1, "counters": 1, "draws,triangles": 1, "draws": 0}.items():
        assert gpuexp("diff", "old", "new", "--fail-on", what)[0] == expected
    status, said = gpuexp("diff", "new", "new", "--fail-on", "pictures", "--fail-on", "counters")
    assert status == 0 and "Pictures are identical" in said and "Counters are unchanged" in said


@pytest.mark.parametrize(
    ("paint", "flags", "expected", "words"),
    [
        (still, [], 0, "Pictures are identical at 4 animation times: a, b."),
        (one_pixel, [], 1, "picture of a has changed at 4 of 4 animation times"),
        (one_pixel, ["--picture-tolerance", 1], 0, "within the tolerance at 4 animation times: a."),
        (odd_frames, ["--relative", "--picture-tolerance", 9], 1, "a has changed at 2 of 4"),
        (lambda time: picture((8, 4)), [], 1, "in size, from 96x64 to 8x4"),
        (lambda time: None, [], 2, "could not be compared"),
    ],
)
def test_signatures_are_compared_whatever_pictures_were_kept(diff, paint, flags, expected, words):
    old, new = signed(still), signed(paint, image_time=3.0)
    status, said = diff(old, new, "--fail-on", "pictures", *flags, widths=(None, 0))
    assert status == expected and words in said


def test_cells_notice_a_blur_and_a_loss_of_coverage():
    checker = np.full((90, 160, 4), 255, np.uint8)
    checker[..., :3] = (np.indices((90, 160)).sum(axis=0) % 2 * 200)[..., None]
    blurred = np.full_like(checker, (100, 100, 100, 255))
    black, clear = np.full_like(checker, (0, 0, 0, 255)), np.zeros_like(checker)
    for pair, expected in (((checker, blurred), 200), ((black, clear), 255)):
        assert thumbnails.distance(*map(thumbnails.thumbnail, pair)) == expected


@pytest.mark.parametrize(
    ("meta", "widths", "expected", "words"),
    [
        ({}, (None, None), 1, "The picture of a * has changed at 1 of 1 animation time;"),
        ({}, (24, 24), 1, "1 of 1 animation time, in reduced pictures"),
        ({}, (24, None), 2, "pictures of different widths: a *, b."),
        ({}, (None, 0), 2, "holds no picture"),
        ({"image_time": 2.0}, (None, None), 2, "different animation times, 0 s and 2 s"),
    ],
)
def test_kept_pictures_are_compared_only_with_their_like(diff, meta, widths, expected, words):
    old, new = make_run(COSTS, trials=3), make_run(COSTS, trials=3, blocks={"a": 8}, **meta)
    status, said = diff(old, new, "--fail-on", "pictures", widths=widths)
    assert status == expected and words in said
    assert diff(old, new, widths=widths)[0] == 0


def test_counters_are_compared_at_equal_animation_times(diff):
    def run(trials, start=0, extra=0):
        made = make_run(COSTS, trials=trials)
        time = made.frames["trial"] + start
        draws = 100 * time + extra * ((time == 2) & (made.frames["arm"] == "b"))
        return replace(made, frames=made.frames.assign(time=time.astype(float), draws=draws))

    assert diff(run(3), run(9), "--fail-on", "counters")[0] == 0
    status, said = diff(run(3), run(9, extra=1), "--fail-on", "counters")
    assert status == 1 and "The counters of b have changed: draws from 200 to 201 at 2 s." in said
    status, said = diff(run(3), run(3, start=50), "--fail-on", "counters")
    assert status == 2 and "no animation time in common" in said
    status, said = diff(run(3), run(3), "--fail-on", "gpu_bytes")
    assert status == 2 and "does not count gpu_bytes" in said
