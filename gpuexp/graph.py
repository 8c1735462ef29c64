"""What a technique is written with: resources, passes, and the frame that holds them.

All of it is plain, immutable data, which needs no GPU. `gpuexp` itself exports the same names.
"""

from ._engine.graph.buffer import Buffer
from ._engine.graph.compute import Compute
from ._engine.graph.context import FrameContext
from ._engine.graph.draw_list import DrawList
from ._engine.graph.frame import Frame, Technique
from ._engine.graph.lookup import previous
from ._engine.graph.pixel_pass import Pass
from ._engine.graph.raster import Raster
from ._engine.graph.scene_tables import Bin as Bin
from ._engine.graph.scene_tables import PointBin as PointBin
from ._engine.graph.scene_tables import SceneTables as SceneTables
from ._engine.graph.shapes import Shape as Shape
from ._engine.graph.texture import Texture
from ._engine.graph.views import View as View
from ._engine.shaders.source import Shader

__all__ = [
    "Buffer",
    "Compute",
    "DrawList",
    "Frame",
    "FrameContext",
    "Pass",
    "Raster",
    "Shader",
    "Technique",
    "Texture",
    "previous",
]
