"""The sources of a rate image: for each, a shader, what it reads, and its settings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..._errors import LimitError
from ..._scene.scene import MOTION_INTERVAL
from ..._shaders.choose import PixelShader
from ..._shaders.layouts import FOG, MAX_MASK_COLORS, Backdrop
from ..._shaders.program import Program
from ..._shaders.variant import Variant
from ...graph._draws import Binding
from ...graph._frame import Frame
from ...graph._pixel_pass import DECODED, bind_snippet
from ...graph._resources import Read
from ...graph._tasks import ComputeTask, Task, is_subpass_of
from ...graph._uniforms import Block
from .masks import Mask
from .rates import Rate, Rgb, packed

_STILL = 1 / 64  # pixels a frame; rounding gives what stands still a little motion


@dataclass(frozen=True)
class Source:
    program: Program
    settings: dict[str, Any]  # members of the RATE_SOURCE struct
    bindings: dict[str, Binding] = field(default_factory=dict)


def uniform_source(rate: str) -> Source:
    return Source(Program(Variant.RATE_UNIFORM), {"rate": packed(rate)})


def motion_source(
    frame: Frame, passes: Sequence[ComputeTask], half: float, quarter: float
) -> Source:
    pixels = np.multiply((half, quarter), frame.size[1] * MOTION_INTERVAL)
    settings: dict[str, Any] = {"thresholds": np.maximum(pixels, _STILL)}
    # Any other pass shades the sky itself, which stands still.
    if [task.shader for task in passes] == [PixelShader.VOLUMETRICS]:
        fog = passes[0].bindings["fog"]
        assert isinstance(fog, Block) and isinstance(fog.source, bytes)
        settings["fog_distance"] = np.frombuffer(fog.source, FOG.dtype)["distance"][0]
    bindings = DECODED["motion"] | {"overlay": Read("overlay", optional=True)}
    return Source(Program(Variant.RATE_MOTION), settings, bindings)


def content_source(frame: Frame, earlier: Sequence[Task], tolerance: float) -> Source:
    lit = any(is_subpass_of(task.name, "lighting") for task in earlier)
    plain = any(
        isinstance(task, ComputeTask) and ("BACKDROP", Backdrop.GRADIENT) in task.program.constants
        for task in frame.tasks
    )
    program = Program(Variant.RATE_CONTENT).with_constants(RATE_LIT=lit, RATE_PLAIN_BACKDROP=plain)
    bindings = DECODED["motion"] | {"color_texture": Read("color" if lit else "emissive")}
    return Source(program, {"thresholds": tolerance}, bindings)


def foveated_source(center: tuple[float, float], radius: float) -> Source:
    settings = {"center": center, "thresholds": (radius, 2 * radius)}
    return Source(Program(Variant.RATE_FOVEATED), settings)


def image_source(frame: Frame, mask: Mask, table: list[tuple[Rgb, Rate]]) -> Source:
    if max(mask.image.size) > frame.limits.texture_side:
        raise LimitError(
            f"the {mask!r} is larger than this device's limit of "
            f"{frame.limits.texture_side:,} pixels a side"
        )
    return Source(Program(Variant.RATE_IMAGE_MASK), _lookup(table), {"mask_texture": mask.image})


def defines_mask(text: str) -> bool:
    return bool(re.search(r"\bfn\s+mask\b", text))


def wgsl_source(wgsl: str, reads: Sequence[str], table: list[tuple[Rgb, Rate]]) -> Source:
    snippet, bindings = bind_snippet("the mask", wgsl, reads, {})
    return Source(Program(Variant.RATE_CUSTOM_MASK, snippet=snippet), _lookup(table), bindings)


def _lookup(table: list[tuple[Rgb, Rate]]) -> dict[str, Any]:
    rows = np.zeros((MAX_MASK_COLORS, 4))
    rows[: len(table)] = [(*rgb, packed(rate)) for rgb, rate in table]
    return {"colors": len(table), "table": rows}
