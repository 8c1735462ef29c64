"""What the tests of culling and of levels share."""

import dataclasses

import numpy as np
import pygfx as gfx

import gpuexp as gx
from gpuexp._engine.gpu.device import gpu
from tests.stage import box

SIZE = (67, 45)
RED, GREEN, GREY = (gfx.MeshStandardMaterial(color=each) for each in ("#d43", "#3a5", "#999"))
CUBE = gfx.box_geometry(1, 1, 1)


def placed(positions, scale=1.0):
    matrices = np.tile(np.eye(4), (len(positions), 1, 1))
    matrices[:, :3, :3] *= np.reshape(scale, (-1, 1, 1))
    matrices[:, :3, 3] = positions
    return matrices


def crowd(positions, scale=0.3, geometry=CUBE, material=RED, name=""):
    made = gx.Instances(geometry, material, placed(positions, scale), name=name)
    made.cast_shadow = made.receive_shadow = True
    return made


def wall(position=(0, 0, 1), scale=(30, 30, 0.2)):
    return box(GREY, position, scale=scale)


def settled(scene, techniques, size=SIZE):
    """The second frame's counters, its picture, and the frame."""
    with gx.Renderer(scene, techniques, size=size) as renderer:
        renderer.draw()
        return renderer.draw(), renderer.image(), renderer.frame


def without(feature, monkeypatch):
    """As techniques see an adapter that lacks it."""
    limits = gpu().limits
    fewer = dataclasses.replace(limits, features=limits.features - {feature})
    monkeypatch.setitem(vars(gpu()), "limits", fewer)
