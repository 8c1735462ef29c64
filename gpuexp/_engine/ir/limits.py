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
    volume_side: int = 2048
    storage_binding_bytes: int = 128 << 20
    uniform_binding_bytes: int = 64 << 10
    bind_groups: int = 4
    groups_a_side: int = 65_535
    workgroup_threads: int = 256
    workgroup_sides: tuple[int, int, int] = (256, 256, 64)
    workgroup_bytes: int = 16 << 10
    features: frozenset[str] = frozenset()
    storage_buffers: int = 8  # in one stage of a shader
    sample_counts: tuple[int, ...] = (1, 4)  # of rgba16float and depth32float targets
