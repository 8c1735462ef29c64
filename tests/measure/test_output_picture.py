"""A kernel's output that is a picture gets FLIP, the picture charts and a bound in a search."""

import flip_evaluator
import numpy as np
import pytest

import gpuexp as gx
from tests.engine.shaders.kit import hlsl

BLUR = """Texture2D<float4> Source; RWTexture2D<float4> Blurred; RWStructuredBuffer<uint> Taps;
#define RADIUS 2
#define COUNT 0
[numthreads(8, 8, 1)] void main(int2 p : SV_DispatchThreadID) {
    float4 sum = 0;
    for (int x = -RADIUS; x <= RADIUS; x++) sum += Source[int2(clamp(p.x + x, 0, 47), p.y)];
    Blurred[p] = sum / (2 * RADIUS + 1);
    Taps[0] = COUNT;
}"""
PIXELS = np.random.default_rng(0).integers(0, 256, (8, 12, 4), np.uint8).repeat(4, 0).repeat(4, 1)
KERNEL = gx.Compute("blur", BLUR)
ARMS = {"wide": [KERNEL], "narrow": [KERNEL, gx.Defines(RADIUS=1)], "twin": [KERNEL]}
OPTIONS = {"trials": 2, "progress": False}


def data(source=PIXELS, format="rgba8unorm"):
    blurred = gx.Texture("Blurred", size=(48, 32), format=format)
    return gx.Arrays(Source=gx.Texture("Source", source), Blurred=blurred, Taps=np.zeros(1, "u4"))


def flip(first, second):
    return flip_evaluator.evaluate(first[..., :3] / 255, second[..., :3] / 255, "LDR")[1]


def test_two_blurs_are_judged_by_flip(tmp_path):
    gx.compare(data(), ARMS, **OPTIONS).save(tmp_path / "blurs.gpuexp")
    results = gx.Results.load(tmp_path / "blurs.gpuexp")
    wide, narrow = (results.outputs[arm]["Blurred"] for arm in ("wide", "narrow"))
    assert results.summary()["flip"].tolist() == pytest.approx([0, flip(wide, narrow), 0], rel=0.01)
    assert (results.images["narrow"][..., :3] == narrow[..., :3]).all()
    assert f"As a picture, Blurred has FLIP {flip(wide, narrow):.2f}" in " ".join(
        str(results).split()
    )
    for kind in ("images", "tradeoff"):
        assert results.plot(kind).axes


@pytest.mark.parametrize("brightest", [1, 500])
def test_floats_are_linear_light_and_bright_ones_are_not_clipped(brightest):
    source = (PIXELS / 255 * brightest).astype("f4")
    results = gx.compare(data(source, "rgba32float"), ARMS, **OPTIONS)
    light = results.outputs["wide"]["Blurred"][..., :3]
    light = light if brightest == 1 else light / (light + np.median(light))
    shown = np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)
    assert results.images["wide"][..., :3] == pytest.approx(255 * shown, abs=1)
    assert results.summary()["flip"]["narrow"] > 0.02
    assert ("tone-mapped" in str(results)) == (brightest > 1)


def test_a_search_bounds_the_picture_and_keeps_the_other_outputs_exact():
    results = gx.tune(
        data(),
        lambda **macros: [KERNEL, gx.Defines(**macros)],
        over={"RADIUS": [0, 1], "COUNT": [0, 1]},
        baseline=[KERNEL],
        max_flip=0.22,
        **OPTIONS,
    )
    found = results.candidates.set_index(["RADIUS", "COUNT"])
    assert found["flip"][1, 0] < 0.22 < found["flip"][0, 0]
    assert results.best == {"RADIUS": 1, "COUNT": 0}
    assert "Taps differs" in found["reason"][1, 1]
    assert "FLIP" in results.plot("front").axes[0].get_xlabel()


def test_a_sweep_gives_a_macro_to_the_arms_that_set_it():
    results = gx.sweep(data, ARMS, over={"RADIUS": [1, 2]}, **OPTIONS)
    assert (results.summary()["flip"] > 0).tolist() == [False, True, False, False, False, False]


def test_outputs_that_are_no_picture_have_no_flip():
    kernel = gx.Compute("fill", hlsl("result[0] = 1;"), threads=1)
    numbers = gx.Arrays(result=np.zeros((8, 8, 4), "u4"))
    with pytest.raises(gx.Error, match="have no picture, so they take no max_flip"):
        gx.tune(numbers, lambda n: kernel, over={"n": [1]}, max_flip=0.1, **OPTIONS)
