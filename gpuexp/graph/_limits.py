"""What a technique may know of the device."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """The defaults are WebGPU's, which every device meets."""

    texture_units: int = 16
    texture_layers: int = 256
    texture_side: int = 8192
    buffer_bytes: int = 256 << 20
    uniform_alignment: int = 256
    software: bool = False  # a CPU does the shading, and some shaders suit it in another form
