import io

import numpy as np
import PIL.Image
import pytest
import simplejpeg

from gpuexp._notebook.jpeg import QUALITY, as_jpeg


@pytest.mark.parametrize("shape", [(1, 1), (96, 16), (97, 33), (1000, 250), (200, 16_384)])
def test_joined_bands_decode_as_one_encoding_does(shape):
    pixels = np.random.default_rng(0).integers(0, 256, (*shape, 4), np.uint8)
    whole = simplejpeg.encode_jpeg(pixels, QUALITY, "RGBA", "420", fastdct=True)
    joined, expected = (np.asarray(PIL.Image.open(io.BytesIO(x))) for x in (as_jpeg(pixels), whole))
    assert np.array_equal(joined, expected)
