"""FLIP on the GPU and in NumPy, against its authors' own code."""

import dataclasses

import numpy as np
import pytest
from matplotlib.text import Text

import gpuexp as gx
from gpuexp._data import migration
from gpuexp._data.flip import flip_map
from gpuexp._data.meta import Meta
from gpuexp._data.records import as_json, from_json
from gpuexp._measure.image_error import meter
from tests.fixtures.synthetic import make_run, picture
from tests.measure.test_picture_check import chart, checked, reloaded
from tests.reference import flip_errors


def opaque(color):
    return np.dstack([color, np.full(color.shape[:2], 255)]).clip(0, 255).astype(np.uint8)


def pairs(size):
    """Pairs of pictures by name, from barely to wholly different."""
    random, shape = np.random.default_rng(0), (*size[::-1], 3)
    rings, noise = picture(size), opaque(random.integers(0, 256, shape))
    flat, dark = opaque(np.full(shape, 128)), opaque(random.integers(0, 6, shape))
    dot = flat.copy()
    dot[-1, -1, :3] = 255
    return {
        "one level": (rings, opaque(rings[..., :3] + 1.0)),
        "faint noise": (rings, opaque(rings[..., :3] + random.choice([-1, 1], shape))),
        "noise": (rings, noise),
        "negative": (noise, opaque(255 - noise[..., :3])),
        "coarse": (rings, picture(size, block=4)),
        "shifted": (noise, np.roll(noise, 1, axis=1)),
        "dot": (flat, dot),
        "dark": (dark, opaque(dark[..., :3] + 2.0)),
        "green and blue": (
            opaque(np.full(shape, (0, 255, 0))),
            opaque(np.full(shape, (0, 0, 255))),
        ),
    }


def compared(reference, image):
    """The arm's row of the summary, and the run."""
    run = checked({"base": lambda _: reference, "arm": lambda _: image})
    return run.summary("wall_ms").loc["arm"], run


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (1, 40), (67, 1), (13, 25), (131, 77)])
def test_flip_is_that_of_its_authors(size, monkeypatch):
    monkeypatch.setattr(meter, "_BAND_PIXELS", 4000)  # The largest takes three bands.
    gauge = meter.Meter(size)
    for name, (reference, image) in pairs(size).items():
        expected, pair = (
            flip_errors(reference, image),
            (meter.upload(reference), meter.upload(image)),
        )
        mean = gauge.flip(*pair, gauge.difference(*pair))
        assert mean == pytest.approx(expected.mean(), rel=0.005), name
        assert abs(gauge.flip_map(*pair) / 255 - expected).max() < 0.004, name
        assert flip_map(reference, image).mean() == pytest.approx(expected.mean(), rel=0.005), name
        assert abs(flip_map(reference, image) - expected).max() < 0.002, name


def test_a_small_patch_among_faint_noise_counts_in_full():
    size, random = (1920, 1080), np.random.default_rng(1)
    reference = picture(size)
    image = reference.copy()
    image[random.random(size[::-1]) < 0.002, :3] ^= 1
    image[500:528, 900:976] = 255, 0, 255, 255
    gauge, pair = meter.Meter(size), (meter.upload(reference), meter.upload(image))
    found = gauge.flip(*pair, gauge.difference(*pair))
    assert found == pytest.approx(flip_errors(reference, image).mean(), rel=0.01)
    assert found > 0.8 * 76 * 28 / (1920 * 1080)


def test_psnr_and_largest_difference():
    dark = np.full((8, 8, 4), 100, np.uint8)
    row, _ = compared(dark + np.array([10, 10, 10, 0], np.uint8), dark)
    assert (row.psnr, row.max_error) == (pytest.approx(28.1308, abs=1e-3), 10)
    row, _ = compared(dark, dark)
    assert (row.flip, row.psnr, row.max_error) == (0, np.inf, 0)


def test_coverage_counts_as_black_against_white():
    nothing = np.zeros((53, 71, 4), np.uint8)
    black, white = nothing.copy(), nothing.copy()
    black[20:40, 30:40, 3] = white[20:40, 30:40] = 255
    expected = flip_errors(white, nothing).mean()
    for pair in ((black, nothing), (nothing, black)):
        row, _ = compared(*pair)
        assert (row.flip, flip_map(*pair).mean()) == pytest.approx([expected] * 2, rel=1e-3)
        assert row.psnr == pytest.approx(10 * np.log10(53 * 71 / 200))


def test_a_file_has_the_gpus_map_and_one_without_gets_the_same(tmp_path):
    _, run = compared(picture(), picture(block=4))
    expected = flip_errors(picture(), picture(block=4))
    assert abs(reloaded(run, tmp_path).pictures.heat_maps["arm"] / 255 - expected).max() < 0.004
    bare = dataclasses.replace(run, pictures=dataclasses.replace(run.pictures, heat_maps={}))
    for each in (run, bare):
        for crop, part in ((None, np.s_[:]), ((30, 20, 40, 25), np.s_[20:45, 30:70])):
            shown = chart(reloaded(each, tmp_path), crop)[0].values()
            (heat,) = (image for image in shown if image.ndim == 2)
            assert abs(heat - expected[part]).max() < 0.004


def test_only_a_figure_from_a_sample_is_called_an_estimate():
    assert "sample" not in repr(gx.Results([compared(picture(), picture(block=4))[1]]))
    old = make_run({"a": 1, "b": 1}, blocks={"b": 4})
    stored = as_json(old.meta) | {"flip_sampled": True, "pictures": None}
    migration.from_version_1(stored, old.tables)
    old = dataclasses.replace(old, meta=from_json(Meta, stored))
    tradeoff = gx.Results([old]).plot("tradeoff").figure.texts[::-1]
    for said in (repr(gx.Results([old])), chart(old)[1], " ".join(map(Text.get_text, tradeoff))):
        assert "An older gpuexp estimated FLIP from a sample of tiles" in " ".join(said.split())
