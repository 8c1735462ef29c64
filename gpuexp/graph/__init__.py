"""What a technique is written with: resources, passes, and the frame that holds them.

All of it is plain, immutable data, which needs no GPU. `gpuexp` itself exports the same names.
"""

from ._buffer import Buffer
from ._compute import Compute
from ._frame import Frame, Technique
from ._pixel_pass import Pass
from ._previous import previous
from ._raster import Raster
from ._texture import Texture

__all__ = ["Buffer", "Compute", "Frame", "Pass", "Raster", "Technique", "Texture", "previous"]
