"""What depends on how the process starts, each in a process of its own."""

import pytest

from tests.support import python


def test_pictures_on_a_device_held_to_the_default_limits():
    code = "from gpuexp._engine.gpu.device import device_limits as d; print(d().texture_units)"
    assert python("-c", code, GPUEXP_LIMITS="default").strip() == "16"
    chosen = "fill_the_texture_units or probe or cut_out or blended or glows or Fox"
    python("-m", "pytest", "-q", "tests/techniques/batching", "-k", chosen, GPUEXP_LIMITS="default")


def test_pygfx_can_draw_first_or_second():
    code = """
import sys, pygfx as gfx, gpuexp as gx
from tests.reference import covered_flip, pygfx_image
from tests.stage import SIZE, ball, staged
scene = staged(ball(gfx.MeshPhongMaterial(color="#c63")))
draw = [lambda: pygfx_image(scene, SIZE), lambda: gx.render(scene, size=SIZE)][::int(sys.argv[1])]
first, second, third = (each() for each in (*draw, draw[0]))
print(covered_flip(first, second), (first == third).all())
"""
    for order in ("1", "-1"):
        flip, repeats = python("-c", code, order).split()
        assert float(flip) < 0.05 and repeats == "True"


def test_the_adapter_can_be_chosen_by_name(monkeypatch):
    from gpuexp._engine.gpu import device

    name = device.list_adapters()[-1].name
    monkeypatch.setenv("GPUEXP_ADAPTER", name.upper())
    assert device._choose_adapter().info["device"] == name
    monkeypatch.setenv("GPUEXP_ADAPTER", "Voodoo")
    with pytest.raises(device.DeviceError, match="Voodoo") as raised:
        device._choose_adapter()
    assert name in str(raised.value)


def test_a_lost_device_is_replaced():
    code = """
import pygfx as gfx, gpuexp as gx
from gpuexp._engine.gpu.device import gpu
from tests.stage import SIZE, ball, noise, staged
scene = staged(ball(gfx.MeshPhongMaterial(map=noise(1))))
old = gx.Renderer(scene, size=SIZE)
old.draw()
before = old.image()
gpu().device.destroy()
try:
    gx.render(scene, size=SIZE)
except gx.Error as error:
    print(error)
old.draw()
print((old.image() == before).all(), (gx.render(scene, size=SIZE) == before).all())
"""
    message, same = python("-c", code).splitlines()
    assert "device was lost" in message and same == "True True"
