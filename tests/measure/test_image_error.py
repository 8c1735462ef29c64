import flip_evaluator
import numpy as np
import pytest

from gpuexp._results import image_error as module
from gpuexp._results.image_error import image_error
from tests.fixtures.synthetic import picture


def whole_flip(reference, image):
    pair = [np.ascontiguousarray(each[..., :3], np.float32) / 255 for each in (reference, image)]
    return flip_evaluator.evaluate(*pair, "LDR")[1]


def test_identical_pictures():
    error = image_error(picture(), picture())
    assert (error.flip, error.psnr, error.max_error) == (0, np.inf, 0)


def test_psnr_and_largest_difference():
    dark = np.full((8, 8, 4), 100, np.uint8)
    error = image_error(dark + np.array([10, 10, 10, 0], np.uint8), dark)
    assert (error.psnr, error.max_error) == (pytest.approx(28.1308, abs=1e-3), 10)


@pytest.mark.parametrize("where", [np.s_[:3, :3], np.s_[90:99, 140:150], np.s_[-2:, -5:], np.s_[:]])
def test_skipping_untouched_tiles_changes_nothing(where):
    reference = picture((301, 203))
    image = reference.copy()
    image[where] ^= np.array([255, 255, 255, 0], np.uint8)
    error = image_error(reference, image)
    assert error.flip == pytest.approx(whole_flip(reference, image), rel=1e-3)
    assert not error.sampled


def test_a_large_picture_is_sampled_closely(monkeypatch):
    monkeypatch.setattr(module, "_WHOLE_PIXELS", 1000)
    monkeypatch.setattr(module, "_SAMPLED_TILES", 24)
    reference, image = picture((520, 390)), picture((520, 390), block=4)
    error = image_error(reference, image)
    assert error.sampled
    assert error.flip == pytest.approx(whole_flip(reference, image), rel=0.06)


def test_coverage_counts_as_black_against_white():
    nothing = np.zeros((203, 301, 4), np.uint8)
    black, white = nothing.copy(), nothing.copy()
    black[90:110, 140:150, 3] = white[90:110, 140:150] = 255
    for error in (image_error(black, nothing), image_error(nothing, black)):
        assert error.flip == pytest.approx(whole_flip(white, nothing), rel=1e-3)
        assert error.psnr == pytest.approx(10 * np.log10(203 * 301 / 200))
