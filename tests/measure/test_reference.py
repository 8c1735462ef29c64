"""A reference that is drawn but not timed."""

import gc
import warnings

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import gpuexp as gx
from gpuexp._measure.comparison import Comparison
from gpuexp._measure.options import Options
from tests.fixtures.synthetic import make_run, picture
from tests.fixtures.workloads import SIZE, Shade, boxes
from tests.reference import image_error

QUICK = {"size": SIZE, "trials": 1, "progress": False}


def dim(gain):
    return Shade(f"return color * vec4f(vec3f({gain}), 1.0);")


def texts(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text))


def test_every_arm_is_set_against_it_and_all_say_so(tmp_path):
    scene = boxes()
    arms = {"base": [], "reference": [dim(0.6)], "exact": [dim(0.5)]}
    gx.compare(scene, arms, reference=[dim(0.5)], **QUICK).save(tmp_path / "run.gpuexp")
    results = gx.Results.load(tmp_path / "run.gpuexp")
    rows, truth = results.summary(), gx.render(scene, [dim(0.5)], size=SIZE)
    assert list(rows.index) == list(results.images) == list(results.meta["arms"]) == list(arms)
    assert set(results.frames["arm"]) == set(arms)
    for arm, techniques in arms.items():
        error = image_error(truth, gx.render(scene, techniques, size=SIZE))
        assert (rows.flip[arm], rows.psnr[arm]) == pytest.approx((error.flip, error.psnr), rel=1e-3)
    assert rows.flip["base"] > rows.flip["reference"] > rows.flip["exact"] == 0

    said = " ".join(repr(results).split())
    assert f" {rows.flip['base']:.4f} 0 " in said.partition("base baseline")[2][:40]
    assert f"{rows.flip['reference'] / rows.flip['base']:.2f} times the baseline's FLIP" in said
    assert "from the reference by up to" in said and "was not timed: Shade" in said
    figure = results.plot("images")
    shown = {ax.get_title("left"): ax.images[0].get_array() for ax in figure.axes if ax.images}
    assert np.array_equal(shown["the reference"], truth[..., :3]) and "base" in shown
    assert "Identical to the reference: exact" in texts(figure) and "Shade" in texts(figure)
    tradeoff = texts(results.plot("tradeoff"))
    assert "FLIP against the reference" in tradeoff and "Shade" in tradeoff
    results.export(tmp_path / "summary.csv")
    assert pd.read_csv(tmp_path / "summary.csv")["reference"].str.startswith("Shade").all()


def test_a_larger_one_is_shrunk_and_a_lone_arm_is_compared_throughout():
    larger = gx.Arm(size=(4 * SIZE[0], 4 * SIZE[1]))
    results = gx.compare(boxes(), {"base": []}, reference=larger, times=(1, 2), **QUICK)
    row = results.summary().loc["base"]
    assert results.images["base"].shape[1::-1] == SIZE
    assert row.frames_compared == 4 and 0 < row.flip < 0.1
    assert "no technique at 192x128, resampled" in " ".join(repr(results).split())


def test_the_baseline_flickers_against_it_and_may_have_no_picture():
    times = []
    steady = gx.Arm(draw=times.append, image=picture)
    blinking = gx.Arm(draw=times.append, image=lambda: picture() // (1 + round(times[-1] * 60) % 2))
    rows = gx.compare(boxes(), {"a": blinking, "b": steady}, reference=steady, **QUICK).summary()
    assert rows.flicker["a"] > 0.4 and rows.flicker["b"] == 0
    results = gx.compare(boxes(), {"a": gx.Arm(draw=abs), "b": steady}, reference=steady, **QUICK)
    assert list(results.summary()["frames_compared"]) == [0, 2]
    assert "not compared: a" in texts(results.plot("images"))


def test_its_renderer_is_freed_before_the_trials_and_when_given_up():
    techniques = (dim(0.25),)

    def is_open():
        renderers = (each for each in gc.get_objects() if type(each) is gx.Renderer)
        return any(each.techniques == techniques and not each._closed for each in renderers)

    for last in ("Checking", "Trial"):
        options = Options(SIZE, trials=2, reference=techniques and gx.Arm(techniques))
        with Comparison(boxes(), {"a": []}, options) as run:
            while not run.status.startswith(last):
                assert run.step()
            assert is_open() == (last == "Checking")
        assert not is_open()


def test_a_checkpoint_is_stale_when_it_changes(tmp_path):
    def swept(reference):
        options = {"over": {"count": [1]}, "checkpoint": tmp_path / "sweep.gpuexp"}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            results = gx.sweep(boxes, {"base": []}, reference=reference, **options, **QUICK)
        stale = any("again: the reference has changed" in str(each.message) for each in caught)
        return stale, results.summary()["flip"]["base"]

    stale, flip = swept([dim(0.5)])
    assert not stale and flip > 0 and swept([dim(0.5)]) == (False, flip)
    stale, less = swept([dim(0.6)])
    assert stale and 0 < less < flip
    assert swept(None) == (True, 0)


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("base", "reference"),
        ([3], "reference"),
        (gx.Arm(draw=abs), "give image"),
        (gx.Arm(scene=gx.Arrays(x=np.zeros(1, "u4"))), "must be a gx.Scene"),
    ],
)
def test_a_bad_one_is_refused(reference, message):
    with pytest.raises(gx.Error, match=message):
        gx.compare(boxes(), {"base": []}, reference=reference, **QUICK)


def test_a_diff_reports_flicker_unless_the_reference_has_changed():
    def remarks(**meta):
        old, new = (
            make_run({"a": 1, "b": 1}, trials=3),
            make_run({"a": 1, "b": 1}, trials=3, **meta),
        )
        old.errors["flicker"], new.errors["flicker"] = [0, 0.002], [0, 0.005]
        return gx.Results([new]).diff(gx.Results([old])).attrs["remarks"]

    assert remarks() == ["The flicker of b went from 0.00200 to 0.00500."]
    larger = {"techniques": [], "draw": None, "scene": None, "size": [192, 128], "notes": []}
    (remark,) = remarks(reference=larger | {"non_finite": 0})
    assert "from the baseline to no technique at 192x128" in remark and "not compared" in remark


def test_kernels_take_none():
    with pytest.raises(gx.Error, match="reference is for scenes"):
        gx.compare(gx.Arrays(x=np.zeros(1, "u4")), {"base": []}, reference=[])
