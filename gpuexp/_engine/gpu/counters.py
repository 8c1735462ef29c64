"""What a frame did."""

from dataclasses import dataclass, fields


@dataclass(slots=True)
class Counters:
    """Commands replayed from a bundle count as draws and binds, but not as `calls`."""

    draws: int = 0
    binds: int = 0  # pipelines, bind groups, vertex and index buffers
    texture_binds: int = 0  # the textures in those bind groups
    render_passes: int = 0
    uniform_uploads: int = 0
    upload_bytes: int = 0
    triangles: int = 0
    calls: int = 0  # from Python into wgpu
    gpu_bytes: int = 0  # of the buffers and textures that it holds
    draw_calls: int = 0  # the commands that made the draws: a multi-draw is one
    indirect_draws: int = 0  # those of the draws whose arguments came from a buffer

    def add(self, other: "Counters") -> None:
        for name in _NAMES:
            if more := getattr(other, name):
                setattr(self, name, getattr(self, name) + more)

    def as_dict(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in _NAMES}


_NAMES = tuple(field.name for field in fields(Counters))
