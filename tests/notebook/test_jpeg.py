import io

import numpy as np
import PIL.Image
import pytest

from gpuexp._notebook.pixels import as_jpeg


@pytest.mark.parametrize("shape", [(1, 1), (97, 33), (20, 16_384)])
def test_a_picture_of_any_shape_decodes_to_its_colours(shape):
    pixels = np.full((*shape, 4), (200, 0, 40, 255), np.uint8)
    pixels[..., 1] = np.linspace(0, 40, shape[0])[:, None]
    decoded = np.asarray(PIL.Image.open(io.BytesIO(as_jpeg(pixels))))
    np.testing.assert_allclose(decoded, pixels[..., :3], atol=5)
