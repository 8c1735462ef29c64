import pytest

import gpuexp as gx
from gpuexp._cli import parsing


@pytest.mark.parametrize(
    ("text", "name", "techniques"),
    [
        ("b=Bundles()", "b", [gx.Bundles()]),
        (
            " my arm (2) = [gx.Bundles, UniformDedup()] ",
            "my arm (2)",
            [gx.Bundles(), gx.UniformDedup()],
        ),
        ("UniformDedup(packed=True)", "UniformDedup(packed=True)", [gx.UniformDedup(packed=True)]),
        ("b=Batching(slots)", "b", [gx.Batching("slots")]),
        ("r=ShadingRate('2x2', filter=blocks)", "r", [gx.ShadingRate("2x2", filter="blocks")]),
        ("twin=", "twin", []),
    ],
)
def test_arms(text, name, techniques):
    assert list(parsing.parse_arms([text]).items()) == [("baseline", []), (name, techniques)]


def test_the_baseline_can_be_given_and_always_comes_first():
    arms = parsing.parse_arms(["b=", "baseline=Bundles()"])
    assert list(arms.items()) == [("baseline", [gx.Bundles()]), ("b", [])]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["a=Bundle()"], "'Bundles'.*got 'Bundle'"),
        (["a=print('hello')"], "got 'print'"),
        (["a=Scene()"], "got 'Scene'"),
        (["a=UniformDedup(packed=print('hello'))"], "cannot read"),
        (["a=ShadingRate(2x2)"], "quoted text"),
        (["a=Bundles() + Bundles()"], "commas"),
        (["a=UniformDedup(pack=True)"], "It takes packed"),
        (["a=", "a=Bundles()"], "two arms are named 'a'"),
    ],
)
def test_bad_arms_are_explained_and_never_run(texts, message, capsys):
    with pytest.raises(gx.Error, match=message):
        parsing.parse_arms(texts)
    assert not capsys.readouterr().out


def test_settings_and_axes():
    settings = parsing.parse_settings(["objects=1_000", "fog = .5", "clip=Walk 2", "probe=0,1,0"])
    assert settings == {"objects": 1000, "fog": 0.5, "clip": "Walk 2", "probe": (0, 1, 0)}
    axes = parsing.parse_axes(["objects=1, 20", "size=64x32,128X64"])
    assert axes == {"objects": [1, 20], "size": [(64, 32), (128, 64)]}
    with pytest.raises(gx.Error, match="commas part the values"):
        parsing.parse_axes(["objects=100,1,000"])
