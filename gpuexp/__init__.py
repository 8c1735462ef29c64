"""Find out whether a rendering optimisation is worth it, on your scene and your GPU."""

from . import scenes
from ._errors import Error
from ._gpu.device import adapter_info
from ._measure.compare import compare
from ._measure.renderer import Renderer, render
from ._measure.results import Results
from ._measure.sweep import sweep
from ._model.frame import Frame, Technique
from ._model.user_pass import Pass
from ._notebook.entry import explore
from ._scene.cards.card import Card
from ._scene.cards.style import Border, BoxShadow, Gradient
from ._scene.load import load
from ._scene.options import Fog
from ._scene.scene import Scene
from ._techniques.batching import Batching
from ._techniques.bundles import Bundles
from ._techniques.shading_rate.technique import ShadingRate
from ._techniques.task_atlas import TaskAtlas
from ._techniques.uniform_dedup import UniformDedup

__all__ = [
    "Batching",
    "Border",
    "BoxShadow",
    "Bundles",
    "Card",
    "Error",
    "Fog",
    "Frame",
    "Gradient",
    "Pass",
    "Renderer",
    "Results",
    "Scene",
    "ShadingRate",
    "TaskAtlas",
    "Technique",
    "UniformDedup",
    "adapter_info",
    "compare",
    "explore",
    "load",
    "render",
    "scenes",
    "sweep",
]
