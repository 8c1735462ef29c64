"""Every technique, on the least device that WebGPU allows and on a second back end."""

import numpy as np
import pytest

from tests.back_ends import arms, draw
from tests.back_ends.opengl import environment
from tests.support import python, share_differing


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    def drawn(device, **variables):
        path = tmp_path_factory.mktemp(device) / "pictures.npz"
        python("-m", "tests.back_ends.draw", device, path, **variables)
        with np.load(path) as file:
            return dict(file)

    return drawn


@pytest.fixture(scope="module")
def core(pictures):
    return pictures("core")


@pytest.fixture(scope="module")
def opengl(pictures):
    if (variables := environment()) is None:
        pytest.skip("wgpu can open no OpenGL device; `make tools` installs Mesa's")
    return pictures("opengl", **variables)


def test_default_limits_and_no_feature_draw_what_this_device_does(core):
    assert list(core) == list(draw.chosen("core"))
    assert (
        share_differing(core["baseline"], draw.picture(arms.everything(**arms.OUTDOORS), [])) == 0
    )
    assert share_differing(core["baseline"], core["AmbientOcclusion()"]) > 0.05


@pytest.mark.parametrize("name", draw.chosen("opengl"))
def test_opengl_with_its_features_draws_the_same(core, opengl, name):
    """The two rasterise with y the other way up, so an edge's pixel can go either way."""
    assert share_differing(core[name], opengl[name]) <= 0.01
