"""Faults in the picture that a few stills would miss."""

import dataclasses
import gc

import numpy as np
import pandas as pd
import pygfx as gfx
import pytest
from matplotlib.text import Text

import gpuexp as gx
from gpuexp._engine.gpu.device import gpu_object_counts
from gpuexp._measure.arm import check_arms
from gpuexp._measure.image_error.check import PictureCheck
from gpuexp._measure.image_error.frames import picture_times
from gpuexp._measure.options import Options
from gpuexp._measure.targets.base import Target
from gpuexp._measure.targets.lineup import Lineup
from gpuexp._report import presentation
from gpuexp._report.charts import plots
from gpuexp._report.text import fidelity
from tests.fixtures.synthetic import make_run, picture
from tests.fixtures.workloads import SIZE, Shade, boxes
from tests.reference import image_error
from tests.support import ROOT

ODD_FRAMES = Shade("return select(color, vec4f(0, 0, 0, 1), i32(round(time * 60.0)) % 2 == 1);")
MAGENTA = Shade("return select(color, vec4f(1, 0, 1, 1), time >= 2.0 && time < 4.5);")
BLACK = Shade("return vec4f(0, 0, 0, 1);")


class Drawing(Target):
    """The user's own: `paint(time)` is its picture."""

    passes = ()

    def __init__(self, paint):
        self.paint, self.times = paint, []

    def draw(self, time):
        self.times.append(time)

    def image(self):
        return self.paint(self.times[-1])


def built(scene, arms):
    lineup = Lineup(scene, check_arms(arms), Options(SIZE))
    for target in lineup:
        target.build(0)
    return {target.name: target for target in lineup}


def checked(arms, duration=0, times=None, size=SIZE):
    """A run with the real picture check of these arms, and made-up times."""
    arms = {name: Drawing(arm) if callable(arm) else arm for name, arm in arms.items()}
    check = PictureCheck(times)
    shares = [share for share, _ in check.steps(arms, duration)]
    assert shares == sorted(shares) and shares[-1] < 1
    run = make_run(dict.fromkeys(arms, 1), trials=3, size=size, **check.meta())
    return dataclasses.replace(run, errors=pd.DataFrame(check.errors), pictures=check.pictures())


def rendered(scene, arms, **options):
    return checked(built(scene, arms), scene.duration, **options)


def sentences(*runs):
    view = presentation.view(runs)
    return {row.arm: fidelity.picture(view, row) for row in view.records}


def chart(run, crop=None):
    """Its pictures by their captions, and all its text."""
    figure = plots.draw("images", presentation.view([run]), pictures=run.pictures, crop=crop)
    shown = {ax.get_title("left"): ax.images[0].get_array() for ax in figure.axes if ax.images}
    return shown, " ".join(text.get_text() for text in figure.findobj(Text))


def reloaded(run, path, **options):
    gx.Results([run]).save(path / "run.gpuexp", **options)
    return gx.Results.load(path / "run.gpuexp")._runs[0]


@pytest.mark.parametrize("duration", [0.1, 1, 1.33, 1.66, 2, 3.21, 10, 12.5, 61])
def test_any_twentieth_of_the_animation_has_an_odd_and_an_even_frame(duration):
    times = np.array(picture_times(duration, None))
    numbers = np.float32(times) * np.float32(60)
    assert np.array_equal(np.floor(numbers), np.round(numbers))
    assert times[0] >= 0 and times[-1] < duration and len(times) <= (48 if duration > 3 else 80)
    length = max(duration / 20, 3 / 60)
    for start in np.linspace(0, duration - length, 2000):
        inside = numbers[(times >= start) & (times < start + length)]
        assert set(inside.astype(int) % 2) == {0, 1}


def test_given_times_and_still_scenes_get_pairs():
    assert picture_times(0, None) == [0, 1 / 60]
    assert picture_times(10, (7, -1, 7)) == [-1, -1 + 1 / 60, 7, 7 + 1 / 60]
    assert len(picture_times(10, [1 + frame / 60 for frame in range(30)])) == 31
    many = picture_times(10, range(1000))
    assert (len(many), many[0], many[-2]) == (120, 0, 999)


def test_flicker_and_a_stretch_are_caught_and_weighed_by_their_length():
    scene = boxes(animate=lambda time: None)
    arms = {"base": [], "same": [], "odd": [ODD_FRAMES], "magenta": [MAGENTA]}
    results = gx.compare(scene, arms, size=SIZE, trials=1, progress=False)
    rows, plain = results.summary(), gx.render(scene, size=SIZE)
    for arm, share in (("odd", 0.5), ("magenta", 0.25)):
        row = rows.loc[arm]
        whole = image_error(plain, gx.render(scene, arms[arm], size=SIZE, time=row.worst_time))
        assert whole.flip > 0.2
        assert (row.worst_flip, row.psnr) == pytest.approx((whole.flip, whole.psnr), rel=1e-3)
        assert row.flip == pytest.approx(share * whole.flip, rel=0.06)
    said = " ".join(repr(results).split())
    assert "Pictures were compared in 42 frames." in said
    assert f"the worst frame, at {rows.worst_time['magenta']:.3f} s, has FLIP" in said
    for arm, techniques in arms.items():
        at_that_time = gx.render(scene, techniques, size=SIZE, time=results.meta["image_time"])
        assert np.array_equal(results.images[arm], at_that_time)


def test_a_still_scene_shows_flicker_too():
    row = rendered(boxes(), {"base": [], "odd": [ODD_FRAMES]}).summary("wall_ms").loc["odd"]
    assert (row.frames_compared, row.worst_time, row.flip) == (2, 1 / 60, row.worst_flip / 2)
    assert row.flip > 0.1


def test_a_black_mesh_missing_from_no_background_is_an_error_that_the_chart_shows():
    box = gfx.Mesh(gfx.box_geometry(), gfx.MeshBasicMaterial(color="black"))
    run = rendered(gx.Scene(box), {"box": [], "none": [Shade("return vec4f(0.0);")]})
    images, row = run.pictures.images, run.summary("wall_ms").loc["none"]
    assert not images["box"][..., :3].any() and not images["none"].any()
    covered = images["box"][..., 3] > 0
    assert row.flip > 0.9 * covered.mean() > 0
    assert row.psnr == pytest.approx(-10 * np.log10(covered.mean()))
    shown, _ = chart(run)
    assert shown["box"][covered].max() == 0 and shown["none"][covered].min() > 100


@pytest.mark.parametrize("bits", ["0x7fc00000u", "0xff800000u"])
def test_nan_and_infinity_are_counted_though_they_display_as_black(bits):
    spoiled = Shade(f"""
        let bad = bitcast<f32>({bits} | u32(time < 0.0));
        let inside = all(pixel.xy < vec2u(13, 3)) && time > 5.0;
        return vec4f(select(0.0, bad, inside), 0, 0, 1);""")
    run = rendered(boxes(), {"black": [BLACK], "nan": [spoiled]}, times=(1, 6))
    assert list(run.summary("wall_ms")["non_finite"]) == [0, 39]
    assert "NaN or infinity in up to 39 pixels a frame, as at 6 s" in sentences(run)["nan"]
    assert "identical" not in sentences(run)["nan"] + chart(run)[1]
    run = rendered(boxes(), {"nan": [spoiled], "black": [BLACK]}, times=(6,))
    assert "39 pixels" in sentences(run)["nan"]


def test_every_frame_of_an_animation_gets_the_figures_of_its_whole_picture():
    size = (205, 50)
    fine, coarse = picture(size), picture(size, block=4)

    def spreading(time):
        return np.hstack([coarse[:, : 20 + int(time * 18)], fine[:, 20 + int(time * 18) :]])

    run = checked({"base": lambda _: fine, "coarse": spreading}, 10, size=size)
    rows = run.errors.query("arm == 'coarse'")
    whole = [image_error(fine, spreading(time)) for time in rows["time"][::2]]
    row = run.summary("wall_ms").loc["coarse"]
    assert row.worst_time > 9.7
    assert list(rows["flip"][::2]) == pytest.approx([each.flip for each in whole], rel=1e-3)
    assert (row.flip, row.worst_flip) == (rows["flip"].mean(), rows["flip"].max())
    assert list(rows["psnr"][::2]) == pytest.approx([each.psnr for each in whole])
    assert list(rows["max_error"][::2]) == [each.max_error for each in whole]
    assert rows["differing"].iloc[0] == (fine != spreading(rows["time"].iloc[0])).any(-1).sum()


@pytest.mark.parametrize("where", [np.s_[:2, :2], np.s_[45:47, 94:96], np.s_[-1:, -1:]])
def test_a_few_wrong_pixels_get_their_exact_flip_in_every_frame(where):
    fine = picture((157, 101))

    def spotted(time):
        image = fine.copy()
        image[where] //= 2 + int(time)
        return image

    rows = checked({"base": lambda _: fine, "spot": spotted}, times=(0, 5)).errors[4:]
    whole = [image_error(fine, spotted(time)).flip for time in rows["time"]]
    assert list(rows["flip"]) == pytest.approx(whole, rel=0.01) and min(whole) > 0


@pytest.mark.parametrize("image_width", [None, 48])
def test_each_arm_is_shown_at_its_own_worst_frame(tmp_path, image_width):
    def base(time):
        return np.full((64, 96, 4), (10 * int(time), 0, 0, 255), np.uint8)

    def green_at(second, level):
        return lambda time: base(time) + np.uint8([0, level * (int(time) == second), 0, 0])

    arms = {"base": base, "early": green_at(2, 200), "late": green_at(7, 100), "same": base}
    drawings = {name: Drawing(paint) for name, paint in arms.items()}
    run = checked(drawings, times=(2, 5, 7), size=(96, 64))
    assert drawings["early"].times == drawings["late"].times == drawings["base"].times
    assert drawings["same"].times == drawings["base"].times[:-2]  # It is not in the clip.
    loaded = reloaded(run, tmp_path, image_width=image_width)
    pd.testing.assert_frame_equal(loaded.summary("wall_ms"), run.summary("wall_ms"))
    assert {image[0, 0, 0] for image in loaded.pictures.images.values()} == {20}
    for crop in (None, "auto"):
        shown, said = chart(loaded, crop)
        colors = {name: list(image[0, 0]) for name, image in shown.items() if image.ndim == 3}
        assert colors == {
            "base at 2 s": [20, 0, 0],
            "early": [20, 200, 0],
            "base at 7 s": [70, 0, 0],
            "late": [70, 100, 0],
        }
        assert all(image.min() > 0.1 for image in shown.values() if image.ndim == 2)
        assert "Each arm's worst of the 6 frames" in said and "baseline: same" in said


def test_another_size_is_resampled_in_linear_light(tmp_path):
    def greys(rows):
        levels = np.uint8(rows)
        return lambda _: np.dstack([levels, levels, levels, np.full_like(levels, 255)])

    arms = {
        "base": greys([[188] * 4] * 2),
        "large": greys(np.indices((4, 8)).sum(0) % 2 * 255),
        "thirds": greys([[255, 0, 0, 0, 0, 255]] * 2),
        "small": greys([[0, 255]]),
    }
    run = reloaded(checked(arms), tmp_path)
    rows = {arm: list(image[0, :, 0]) for arm, image in run.pictures.images.items()}
    # sRGB has 1/4, 1/2, 2/3 and 3/4 of white at 137, 188, 213 and 225.
    assert rows["large"] == pytest.approx([188] * 4, abs=1)
    assert rows["thirds"] == [213, 0, 0, 213] and rows["small"] == [0, 137, 225, 255]
    assert sentences(run)["small"].endswith("The picture was resampled from 2x1.")
    assert "large from 8x4" in chart(run, "auto")[1]


def test_a_picture_of_half_floats_is_compared_as_it_is_read():
    scene = gx.scenes.cards(2)
    dim = Shade("return color * vec4f(0.9, 2.0, 1.0, 1.0);")
    renderers = built(scene, {"base": [], "dim": [dim]})
    run = checked(renderers)
    assert renderers["dim"].picture(0)[0].format == "rgba16float"
    renderers["dim"].draw(run.meta.image_time)
    assert np.array_equal(run.pictures.images["dim"], renderers["dim"].image())
    assert run.summary("wall_ms")["max_error"]["dim"] > 0


def test_an_arm_with_no_picture_is_not_compared(tmp_path):
    blind = Drawing(lambda _: None)
    arms = {"base": lambda _: picture(), "blind": blind, "same": lambda _: picture()}
    run = reloaded(checked(arms, 10), tmp_path, image_width=48)
    row = run.summary("wall_ms").loc["blind"]
    assert row[["flip", "psnr", "max_error"]].isna().all() and len(blind.times) == 1
    assert sentences(run)["blind"] == "The picture was not compared: this arm gave none."
    assert list(run.pictures.images) == ["base", "same"]
    assert "not compared: blind" in chart(run)[1] and "in every arm" not in chart(run, "auto")[1]

    run = reloaded(checked({"blind": blind, "other": lambda _: picture()}), tmp_path)
    assert run.pictures is None and run.summary("wall_ms")["flip"].isna().all()
    assert sentences(run)["other"] == "The picture was not compared: the baseline gave none."


@pytest.mark.parametrize(
    ("paint", "message"),
    [
        (lambda _: picture()[..., :2], r"uint8, \(64, 96, 2\)"),
        (lambda _: picture() / 255, "float64"),
        (lambda _: picture()[:0], r"\(0, 96, 4\)"),
        (lambda _: "a.png", "got str"),
        (lambda time: None if time else picture(), "got NoneType"),
    ],
)
def test_a_bad_picture_is_refused(paint, message):
    def own(paint):
        drawing = Drawing(paint)
        return gx.Arm(draw=drawing.draw, image=drawing.image)

    with pytest.raises(gx.Error, match=f"arm 'own'.*{message}"):
        checked(built(None, {"base": own(lambda _: picture()), "own": own(paint)}))


def test_dropped_steps_free_the_gpu():
    arms = {"base": Drawing(lambda _: picture()), "coarse": Drawing(lambda _: picture(block=2))}
    checked(arms)
    gc.collect()
    before, check = gpu_object_counts(), PictureCheck(None)
    steps = check.steps(arms, 10)
    for _ in range(6):
        next(steps)
    assert gpu_object_counts() != before
    del steps
    gc.collect()
    assert gpu_object_counts() == before


def test_an_older_file_says_that_it_compared_stills():
    results = gx.Results.load(ROOT / "tests" / "fixtures" / "version1.gpuexp")
    said = " ".join(repr(results).split())
    assert "compared in 3 frames" in said and "compared stills" in said
    assert "can miss a brief or flickering error" in said
    assert results.summary()["non_finite"].isna().all()
    run = results._runs[-1]  # Its picture is of a fixed time, which need not be the worst's.
    run.errors["worst"] = run.errors["time"] != run.meta.image_time
    assert "worst" not in chart(run)[1]
