import pytest

import gpuexp as gx
from gpuexp._measure import options, survey

# At import, since pygfx makes its one device in whichever test uses it first.
gx.instrument()


@pytest.fixture(autouse=True, scope="module")
def brief_warm_ups_and_surveys():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(options, "_SECONDS_PER_ARM", 0.01)
        patch.setattr(survey, "_SECONDS_A_LOOK", 0.01)
        yield
