"""The built-in techniques give one frame in any order. Nothing is drawn."""

from dataclasses import replace

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._engine.ir.tasks import RenderTask, programs_of
from gpuexp._engine.runtime.backend import build
from tests import stage
from tests.engine.pipeline.lighting.kit import light_array
from tests.techniques.culling.kit import crowd

SHARED = [
    gx.Batching(),
    gx.Bundles(),
    gx.ClusteredLights(),
    gx.ComputeRaster(),
    gx.Culling(),
    gx.Lod(),
    gx.ShadowCache(),
    gx.TaskAtlas(),
    gx.UniformDedup(),
]
DEFERRED = [gx.ShadingRate("2x2", passes=["lighting"]), gx.TemporalAA(), gx.VisibilityBuffer()]
FORWARD = [gx.Forward(), gx.Msaa(), gx.Supersample(2)]


def work_of(request, techniques):
    frame = build(replace(request, techniques=tuple(techniques))).frame
    return set(frame.notes), [
        (task.name, set(map(shader_of, programs_of(task))), len(task.bindings), draws_of(task))
        for task in (step.task for step in frame._schedule().steps)
    ]


def shader_of(program):
    """Selections chain in the techniques' order, which does not change what they choose."""
    codes = frozenset(code for each in program.snippets for _, code in each.sources)
    return program.variant, program.constants, codes


def draws_of(task):
    return task.draws.rows.tobytes() if isinstance(task, RenderTask) else task.groups


@pytest.mark.parametrize(
    ("techniques", "passes"),
    [
        (SHARED + DEFERRED, {"gbuffer/select", "gbuffer/materials", "lighting/lists"}),
        (SHARED + FORWARD, {"opaque/select", "opaque/lists", "resolve"}),
    ],
)
def test_every_order_gives_the_same_work(techniques, passes):
    scene = stage.staged(
        crowd(np.eye(3), geometry=gfx.sphere_geometry(1, 24, 12)),
        stage.box(gfx.MeshStandardMaterial(color="#35a")),
        stage.sheet(gfx.MeshBasicMaterial(opacity=0.5, alpha_mode="blend")),
        lights=[stage.sun(shadow=True), light_array(np.eye(3), distance=1.0)],
        shadow_size=16,
    )
    with gx.Renderer(scene, size=(16, 16)) as renderer:
        assert renderer.frame
        request = renderer._published.request
    expected = work_of(request, techniques)
    names = {name for name, *_ in expected[1]}
    assert {"shadows/still", *passes} <= names
    # The reverse swaps every pair, and the shuffles try other neighbours.
    random = np.random.default_rng(0)
    for order in [techniques[::-1], *(list(random.permutation(techniques)) for _ in range(4))]:
        assert work_of(request, order) == expected, order
