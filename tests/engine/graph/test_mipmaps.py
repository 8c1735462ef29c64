import numpy as np
import pytest

from gpuexp._engine.pixels.mipmaps import mip_chain


@pytest.mark.parametrize("dtype", [np.uint8, np.float16])
def test_levels_are_plain_averages_even_of_clear_texels(dtype):
    pixels = np.random.default_rng(0).integers(0, 256, (8, 32, 4)).astype(dtype)
    pixels[:, :16, 3] = 0
    levels = mip_chain(pixels, srgb=False)
    assert [level.shape[:2] for level in levels] == [
        (8, 32),
        (4, 16),
        (2, 8),
        (1, 4),
        (1, 2),
        (1, 1),
    ]
    expected = pixels.astype(float).reshape(4, 2, 16, 2, 4).mean(axis=(1, 3))
    assert np.abs(levels[1] - expected).max() <= 0.5


def test_srgb_is_averaged_in_linear_light():
    black_and_white = np.array([[[0] * 4, [255] * 4]], np.uint8)
    assert mip_chain(black_and_white, srgb=True)[1].tolist() == [[[188, 188, 188, 128]]]
