"""The whole technique, on the scene that was made for it."""

import numpy as np
import pytest
from matplotlib.text import Text

import gpuexp as gx
from tests.techniques.shading_rate.rig import drawn, rates

SIZE = (164, 92)


def drive(**options):
    scene = gx.scenes.drive(16, **options)
    scene.shadow_size = 128
    scene.update()
    return scene


@pytest.fixture(scope="module")
def scene():
    return drive()


@pytest.fixture(scope="module")
def baseline(scene):
    return drawn(scene, [], SIZE, 1)[0]


@pytest.mark.parametrize("filter", ["smooth", "blocks"])
def test_full_rate_gives_the_baselines_image(scene, baseline, filter):
    technique = gx.ShadingRate("1x1", filter=filter, passes=["volumetrics", "motion_blur"])
    image, passes = drawn(scene, [technique], SIZE, 1)
    assert np.abs(image - baseline).max() <= 1  # two compilations may round differently
    assert passes["volumetrics"]["shaded"] == passes["motion_blur"]["shaded"] == 1


def test_a_frame_does_not_depend_on_the_arm_or_the_time_before(scene, baseline):
    arms = [[gx.ShadingRate("motion")], [gx.ShadingRate("content")], []]
    fresh = [drawn(scene, arm, SIZE, 1)[0] for arm in arms[:2]] + [baseline]
    assert not np.array_equal(fresh[0], baseline)
    with gx.Renderer(scene, size=SIZE) as renderer:
        for arm, expected in zip(arms, fresh, strict=True):
            renderer.techniques = [gx.ShadingRate("4x4", filter="blocks")]
            renderer.draw(6)
            renderer.techniques = arm
            renderer.draw(1)
            assert np.array_equal(renderer.image(), expected)


def test_at_speed_the_car_stays_sharp_and_the_roadside_does_not(scene):
    found = rates(scene, gx.ShadingRate("motion"), SIZE, 1)
    assert (found[56:74, 68:96] == 1).all()
    assert (found[84:, 32:56] == 4).all()


def test_at_walking_pace_everything_stays_sharp():
    scene = drive(speed=0.3)
    scene.overlay = None
    assert drawn(scene, [gx.ShadingRate("motion")], SIZE, 1)[1]["volumetrics"]["shaded"] == 1


def test_results_time_the_image_count_the_share_and_say_it_is_emulated(scene):
    arms = {"baseline": [], "motion": [gx.ShadingRate("motion")]}
    results = gx.compare(scene, arms, size=SIZE, trials=1, times=[1], progress=False)
    passes = results.passes.query("arm == 'motion' and frame == 0").set_index("pass_name")
    parts = [f"volumetrics{part}" for part in ("/classify", "", "/reconstruct", "/edges")]
    assert list(passes.loc["shading_rate":"volumetrics/edges"].index) == ["shading_rate", *parts]
    assert (passes.gpu_ms[["shading_rate", "volumetrics"]] > 0).all()
    assert 0.2 < passes.shaded["volumetrics"] < 0.6
    assert 0 < results.summary().flip["motion"] < 0.03
    assert "emulated" in repr(results) and "emulated" in results._repr_html_()
    for kind in "speedup", "tradeoff":
        assert any("emulated" in text.get_text() for text in results.plot(kind).findobj(Text))
