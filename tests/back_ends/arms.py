"""Every technique, and a scene that has a little of everything.

Techniques are found among gpuexp's exports, its debug views and the examples. Their settings are
those that the viewport has controls for. Only other settings have to be listed here.
"""

import contextlib
import importlib
import inspect
from dataclasses import replace

import numpy as np
import pygfx as gfx

import gpuexp as gx
from gpuexp._engine.runtime.likeness import changed_fields
from gpuexp._notebook import offers
from gpuexp._notebook.fields import matters, settings_of
from tests import stage
from tests.support import ROOT

SIZE = (64, 48)
MASK = "fn mask(pixel: Pixel) -> vec3f { return vec3f(pixel.uv, 0.0); }"
READS = """fn shade(pixel: Pixel) -> vec4f {
    return vec4f(vec2f(read_shading_rate(pixel.uv)), read_time(), 1.0);
}"""
OUTDOORS = {
    "environment": np.linspace(0, 1, 8 * 16 * 3, dtype="f4").reshape(8, 16, 3),
    "tone_mapping": "agx",
    "cascades": 2,
}


class HalfLighting:
    def apply(self, frame):
        return frame.scaled("lighting", 0.5)


class EveryRead:
    def apply(self, frame):
        return gx.ShadingRate("2x2").apply(frame).add(gx.Pass("reads", READS))


def listed():
    return [
        gx.ShadingRate(MASK),
        gx.ShadingRate(np.zeros((2, 2, 3), np.uint8)),
        gx.ShadingRate("content", passes=["lighting", "motion_blur"], objects={"ball": "2x2"}),
        gx.ShadingRate("2x2", passes=["lighting"], reuse=True),
        gx.TaskAtlas(show=0),
        HalfLighting(),
        EveryRead(),
    ]


def _kinds(module):
    classes = (each for _, each in inspect.getmembers(module, inspect.isclass))
    passes = (gx.Technique, gx.Compute, gx.Raster, gx.Pass)  # which hold the user's WGSL
    return [each for each in classes if hasattr(each, "apply") and each not in passes]


def built_in():
    return [kind() for kind in _kinds(gx)]


def examples():
    """Those for scenes. The reductions are kernels."""
    names = sorted({path.stem for path in (ROOT / "examples").glob("*.py")} - {"reductions"})
    return [
        kind() for name in names for kind in _kinds(importlib.import_module(f"examples.{name}"))
    ]


def debug_views():
    return list(offers._OF_MESHES.values())


def name_of(technique):
    settings = ", ".join(f"{name}={value!r}" for name, value in changed_fields(technique).items())
    return f"{type(technique).__name__}({settings})"


def variations(technique):
    """With one setting changed: to each of its choices, and to each end of its range."""
    for setting in (each for each in settings_of(technique) if matters(technique, each.name)):
        values = (False, True) if setting.kind is bool else setting.choices
        for value in values or (map(setting.kind, setting.span) if setting.span else ()):
            if value != getattr(technique, setting.name):
                with contextlib.suppress(gx.Error):  # It needs another setting changed too.
                    yield replace(technique, **{setting.name: value})


def everything(*, spot_shadow=True, **options):
    """Each kind of material, mesh, light, effect and card."""
    maps = {"map": stage.noise(1), "normal_map": stage.bumps(2), "emissive_map": stage.noise(3)}
    holes = gfx.MeshStandardMaterial(map=stage.noise(4, opaque=False), alpha_test=0.5)
    glass = gfx.MeshStandardMaterial(map=stage.noise(5), opacity=0.5, alpha_mode="blend")
    lamp, spot = (
        gfx.PointLight("#f84", 3),
        gfx.SpotLight("#48f", 6, angle=0.6, cast_shadow=spot_shadow),
    )
    lamp.local.position, spot.local.position = (-2, 1, 2), (2, 3, 2)
    ball = stage.ball(gfx.MeshStandardMaterial(emissive="#310", **maps), name="ball", scale=0.7)
    label = gx.Card(2, 2, 12, 8, fill="#fc0", text="a", blur=1)
    return stage.staged(
        ball,
        stage.bending_bar(gfx.MeshPhongMaterial(map=stage.noise(6)), (-1.6, 0, 0))[0],
        stage.sheet(holes, (1.5, 0.6, 0.5)),
        stage.sheet(glass, (0.8, -0.3, 1.5)),
        stage.instances(gfx.MeshStandardMaterial(color="#4a6"), [(-0.8, -0.8, 1), (0, 0, -3)]),
        stage.floor(),
        lights=[gfx.AmbientLight("#fff", 0.4), stage.sun(intensity=1, shadow=True), lamp, spot],
        animate=lambda time: setattr(ball.local, "x", 2 * time),
        fog=gx.Fog(0.004, steps=4),
        bloom=0.2,
        motion_blur=1,
        overlay=gx.Card(1, 1, 20, 14, fill="#358", radius=4, clip=True, children=[label]),
        shadow_size=64,
        **options,
    )
