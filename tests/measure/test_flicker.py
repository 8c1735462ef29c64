"""The flicker column, its map and the clip."""

import dataclasses
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from PIL import Image, ImageSequence

import gpuexp as gx
from gpuexp._measure.image_error.frames import clip_times, picture_times
from tests.fixtures.synthetic import picture
from tests.fixtures.workloads import SIZE, Shade, boxes
from tests.measure.test_picture_check import ODD_FRAMES, checked, reloaded
from tests.support import ROOT

RINGS = picture()


def number(time):
    return round(time * 60)


def moving(time):
    return np.roll(RINGS, 3 * number(time), axis=1)


def noisy(time):
    noise = np.random.default_rng(number(time)).integers(-9, 10, RINGS.shape) * [1, 1, 1, 0]
    return (moving(time) + noise).clip(0, 255).astype(np.uint8)


def departures(arm, reference, time):
    """The manual's formula at each pixel, with no tint."""
    own, expected = (each(time).astype(int) - each(time - 1 / 60) for each in (arm, reference))
    return (abs(own - expected).max(axis=-1) - 1).clip(0, 255)


def flicker(arms, **options):
    return checked(arms, **options).summary("wall_ms")["flicker"]


def in_light(change):
    def paint(time):
        levels = moving(time)[..., :3] / 255
        light = np.where(levels < 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
        light = change(light).clip(0, 1)
        levels = np.where(light < 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
        return np.dstack([np.round(levels * 255).astype(np.uint8), RINGS[..., 3]])

    return paint


def test_it_agrees_with_numpy_and_counts_every_pair():
    def frozen(time):
        return moving(round(time) - 0.2)

    def fading(time):
        return moving(time) - np.uint8([0, 0, 0, 40 * (number(time) % 2)])

    arms = {"base": moving, "same": moving, "noisy": noisy, "frozen": frozen, "fading": fading}
    run = checked(arms, times=(1, 61 / 60, 5))
    for arm, paint in arms.items():
        rows = run.errors[run.errors["arm"] == arm]
        assert list(rows["flicker"].notna()) == [False, True, True, False, True]
        expected = [departures(paint, moving, time).mean() / 255 for time in rows.dropna()["time"]]
        assert list(rows["flicker"].dropna()) == pytest.approx(expected, rel=1e-9, abs=0)
        assert run.summary("wall_ms")["flicker"][arm] == pytest.approx(np.mean(expected))
    assert set(run.pictures.flicker_maps) == {"noisy", "frozen", "fading"}
    assert (run.pictures.flicker_maps["fading"] == 39).all()
    assert " 0.15294" in repr(gx.Results([run]))


def test_a_steady_tint_over_a_moving_picture_is_no_flicker():
    tints = {
        "warm": in_light(lambda light: light * [1, 0.9, 0.8]),
        "bright": in_light(lambda light: light * 2),
        "lifted": in_light(lambda light: light + np.array([0.1, 0, 0.02])),
        "display": lambda time: (moving(time) * [0.7, 0.8, 1, 1] + [30, 9, 0, 0]).astype("u1"),
    }
    found = flicker({"base": moving, **tints}, times=(1,))
    for arm, paint in tints.items():
        assert found[arm] < 5e-5 and departures(paint, moving, 61 / 60).mean() / 255 > 0.002


def test_a_tint_that_shows_light_beyond_white_is_no_flicker():
    arms = {
        "base": in_light(lambda light: light * [8, 1, 1]),
        "dim": in_light(lambda light: light * [2, 1, 1]),
    }
    assert flicker(arms, times=(1,))["dim"] < 0.02 * departures(*arms.values(), 1).mean() / 255


@pytest.mark.parametrize("parity", [0, 1])
@pytest.mark.parametrize("levels", [(255, 255), (100, 101)])
def test_no_tint_explains_a_blink_on_a_plain_picture(parity, levels):
    def plain(time):
        return np.full((8, 8, 4), (*[levels[number(time) % 2]] * 3, 255), np.uint8)

    def blinking(time):
        return plain(time) * np.uint8([*[number(time) % 2 == parity] * 3, 1])

    found = flicker({"base": plain, "blink": blinking})["blink"]
    assert found == pytest.approx(levels[0] / 255, abs=3 / 255)


def test_no_tint_explains_aliasing():
    def edge(time, smooth=True):
        y, x = np.mgrid[:64, :96]
        cover = (x - 30 - y / 7.3 - 0.3 * number(time)).clip(0, 1)
        level = np.round((cover if smooth else cover > 0.5) * 200) + 20
        return np.dstack([level, level, level, np.full_like(level, 255)]).astype(np.uint8)

    def aliased(time):
        return edge(time, smooth=False)

    expected = departures(aliased, edge, 1 / 60).mean() / 255
    assert flicker({"smooth": edge, "aliased": aliased})["aliased"] == pytest.approx(expected, 0.01)


def test_given_times_less_than_a_frame_apart_keep_their_pairs():
    assert picture_times(10, (0, 0.01)) == [0, 1 / 60, 0.01, 0.01 + 1 / 60]


def test_a_comparison_shows_it_everywhere(tmp_path):
    def turn(time):
        scene.root.local.euler_y = 9 * time

    scene = boxes(animate=turn)
    tint = Shade("return color * vec4f(1.0, 0.9, 0.8, 1.0) + vec4f(0.05, 0, 0, 0) * color.a;")
    arms = {"base": [], "same": [gx.Batching()], "tint": [tint], "odd": [ODD_FRAMES]}
    results = gx.compare(scene, arms, size=SIZE, times=(1, 2), trials=1, progress=False)
    found = results.summary()["flicker"]
    assert found["base"] == found["same"] == 0 and found["odd"] > 0.5
    assert found["tint"] < 0.002 < results.summary()["flip"]["tint"]
    assert (
        f"{found['odd']:.5f}" in repr(results).partition("\nodd ")[2].splitlines()[0]
        and ">flicker<" in results._repr_html_()
    )
    results.export(tmp_path / "summary.csv")
    assert list(pd.read_csv(tmp_path / "summary.csv")["flicker"]) == pytest.approx(list(found))


@pytest.fixture(scope="module")
def spotted():
    """A spot that blinks in one stretch, in a picture larger than the clip."""
    wide = picture((400, 200))

    def base(time):
        return np.roll(wide, number(time), axis=0)

    def spot(time):
        image = base(time)
        if time > 4:
            image[150:160, 380:390, :3] = 255 * (number(time) % 2)
        return image

    arms = {"base": base, "same": base, "$spot$": spot}
    return checked(arms, 10, times=(1, 5), size=(400, 200)), arms


def test_the_map_and_the_clip_are_where_it_flickers_and_are_saved(spotted, tmp_path):
    run, arms = spotted
    pictures = reloaded(run, tmp_path).pictures
    expected = departures(arms["$spot$"], arms["base"], 5 + 1 / 60)
    assert np.array_equal(pictures.flicker_maps["$spot$"], expected)
    clip = pictures.clip
    x, y, width, height = clip.box
    assert x <= 380 and x + width >= 390 and y <= 150 and y + height >= 160 and width < 400
    assert (
        np.diff(clip.times) == pytest.approx([1 / 60] * 15) and clip.times[0] < 5 < clip.times[-1]
    )
    assert list(clip.frames) == ["base", "$spot$"]
    for arm, frames in clip.frames.items():
        drawn = [arms[arm](time)[y : y + height, x : x + width] for time in clip.times]
        assert np.array_equal(frames, drawn)

    small = gx.Results([reloaded(run, tmp_path, image_width=100)])
    figure = small.plot("flicker")
    shown = {ax.get_title("left"): ax.images[0].get_array() for ax in figure.axes if ax.images}
    assert shown["$spot$"].shape == (50, 100)
    assert shown["$spot$"].mean() == pytest.approx(expected.mean() / 255, rel=0.02)
    said = " ".join(text.get_text() for text in figure.findobj(Text))
    assert "No flicker: same" in said and "at 5.017 s" in said
    with pytest.raises(gx.Error, match=r"no clip.*image_width"):
        small.export(tmp_path / "clip.webp")


@pytest.mark.parametrize(("extension", "loss"), [("webp", 0), ("apng", 0), ("gif", 8)])
def test_the_exported_clip_loops_over_the_frames(tmp_path, extension, loss):
    run = checked({"base": moving, "noisy": noisy}, size=(96, 64))
    clip = run.pictures.clip
    short = {arm: frames[:3] for arm, frames in clip.frames.items()}
    clip = dataclasses.replace(clip, frames=short, times=clip.times[:3])
    run = dataclasses.replace(run, pictures=dataclasses.replace(run.pictures, clip=clip))
    gx.Results([run]).export(tmp_path / f"clip.{extension}", fps=10)
    with Image.open(tmp_path / f"clip.{extension}") as file:
        frames = [np.array(each.convert("RGB"), int) for each in ImageSequence.Iterator(file)]
        assert (len(frames), file.info["loop"], file.info["duration"]) == (3, 0, 100)
    top, left = np.argwhere((frames[0] != frames[1]).any(axis=-1)).min(axis=0)
    for frame, time in zip(frames, clip.times, strict=True):
        for x, paint in ((left, moving), (frame.shape[1] - left - 480, noisy)):
            panel = frame[top : top + 320 : 5, x : x + 480 : 5]
            assert abs(panel - paint(time)[..., :3]).mean() <= loss


@pytest.mark.parametrize("time", [0, 1 / 60, 0.1, 5, 9.9, 9.999])
def test_the_clip_keeps_within_the_animation(time):
    times = clip_times(time, 10, 16)
    assert times[0] > -1e-9 and times[-1] < 10 and time in times and len(times) == 16


def test_what_has_no_clip_or_flicker_says_so(tmp_path):
    same = gx.Results([checked({"base": moving, "same": moving})])
    with pytest.raises(gx.Error, match="no arm's picture differs"):
        same.export(tmp_path / "clip.webp")
    with pytest.raises(gx.Error, match="fps"):
        same.export(tmp_path / "clip.gif", fps=0)
    assert any("none in any arm" in each.get_text() for each in same.plot("flicker").texts)
    old = gx.Results.load(ROOT / "tests" / "fixtures" / "version1.gpuexp")
    assert old.summary()["flicker"].isna().all() and " flicker " not in repr(old)
    with pytest.raises(gx.Error, match="no flicker"):
        old.plot("flicker")
    assert not list(tmp_path.iterdir())


def test_a_damaged_clip_is_refused(spotted, tmp_path):
    gx.Results([spotted[0]]).save(tmp_path / "good.gpuexp")
    with zipfile.ZipFile(tmp_path / "good.gpuexp") as good:
        members = {name: good.read(name) for name in good.namelist()}
    meta = json.loads(members["meta.json"])
    meta["runs"][0]["pictures"]["clip"]["times"].pop()
    with zipfile.ZipFile(tmp_path / "bad.gpuexp", "w") as bad:
        for name, content in (members | {"meta.json": json.dumps(meta)}).items():
            bad.writestr(name, content)
    with pytest.raises(gx.Error, match="its clip is not valid"):
        gx.Results.load(tmp_path / "bad.gpuexp")
