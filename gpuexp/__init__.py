"""Find out whether a rendering optimisation is worth it, on your scene and your GPU."""

from typing import TYPE_CHECKING

from . import _lazy

# Each name is imported when it is first used, from where this block says.
if TYPE_CHECKING:
    from . import graph as graph
    from . import scenes
    from ._capture.instrument import instrument
    from ._engine.cards.card import Card
    from ._engine.cards.style import Border, BoxShadow, Gradient
    from ._engine.gpu.device import adapter_info
    from ._engine.renderer import Renderer, render
    from ._engine.scene.arrays import Arrays
    from ._engine.scene.instances import Instances
    from ._engine.scene.options import Fog
    from ._engine.scene.scene import Scene
    from ._engine.scene.shadertoy import Shadertoy
    from ._errors import Error
    from ._io.load import load
    from ._measure.arm import Arm
    from ._measure.compare import compare
    from ._measure.diagnose.diagnoser import diagnose
    from ._measure.profile import profile
    from ._measure.sweep import sweep
    from ._measure.tune.tuner import tune
    from ._notebook.entry import explore
    from ._report.results import Results
    from .graph import (
        Buffer,
        Compute,
        DrawList,
        Frame,
        FrameContext,
        Pass,
        Raster,
        Shader,
        Technique,
        Texture,
        previous,
    )
    from .techniques._batching.technique import Batching
    from .techniques._bundles.technique import Bundles
    from .techniques._clustered_lights.technique import ClusteredLights
    from .techniques._compute_raster.technique import ComputeRaster
    from .techniques._culling.technique import Culling
    from .techniques._defines.technique import Defines
    from .techniques._forward.technique import Forward
    from .techniques._lod.technique import Lod
    from .techniques._msaa.technique import Msaa
    from .techniques._shading_rate.technique import ShadingRate
    from .techniques._shadow_cache.technique import ShadowCache
    from .techniques._supersample.technique import Supersample
    from .techniques._task_atlas.technique import TaskAtlas
    from .techniques._temporal_aa.technique import TemporalAA
    from .techniques._uniform_dedup.technique import UniformDedup
    from .techniques._visibility_buffer.technique import VisibilityBuffer
else:
    __getattr__, __dir__ = _lazy.exports(globals())

__all__ = [
    "Arm",
    "Arrays",
    "Batching",
    "Border",
    "BoxShadow",
    "Buffer",
    "Bundles",
    "Card",
    "ClusteredLights",
    "Compute",
    "ComputeRaster",
    "Culling",
    "Defines",
    "DrawList",
    "Error",
    "Fog",
    "Forward",
    "Frame",
    "FrameContext",
    "Gradient",
    "Instances",
    "Lod",
    "Msaa",
    "Pass",
    "Raster",
    "Renderer",
    "Results",
    "Scene",
    "Shader",
    "Shadertoy",
    "ShadingRate",
    "ShadowCache",
    "Supersample",
    "TaskAtlas",
    "Technique",
    "TemporalAA",
    "Texture",
    "UniformDedup",
    "VisibilityBuffer",
    "adapter_info",
    "compare",
    "diagnose",
    "explore",
    "instrument",
    "load",
    "previous",
    "profile",
    "render",
    "scenes",
    "sweep",
    "tune",
]
