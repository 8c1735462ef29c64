"""`Target`: all that measuring knows of whatever an arm draws."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from ..._data.meta import ArmMeta
from ..._data.pictures import Pixels
from ..._engine.gpu.device import AdapterInfo, adapter_info
from ..._engine.graph.texture import Texture
from ..._engine.ir.resources import Size
from ..._engine.runtime.analysis import Traffic
from ..._engine.scene.arrays import Arrays
from ..._engine.scene.scene import Scene
from .. import provenance
from ..arm import Arm
from ..digest import Digester
from ..options import Options

Row = dict[str, Any]
Textures = tuple[Any, Any]  # A picture on gpuexp's device, and its colour ahead of 8-bit sRGB.


class Target(ABC):
    """One arm, ready to be drawn and timed.

    Making one touches no GPU; `build` comes before any drawing. A subclass must give `draw` and
    `passes`. The other members default to a target that has no picture, outputs or visible state.
    """

    default_metric = "wall_ms"
    is_rebuilt = False  # Whether `build` can be called again, to give it other GPU memory.
    opaque = ""  # Why its work cannot be hashed, as the end of a sentence about the arm.

    def __init__(
        self, name: str, arm: Arm, shared: Scene | Arrays | None, options: Options
    ) -> None:
        self.name, self.arm, self.options = name, arm, options
        self.shared = shared  # The comparison's scene.
        self.scene = arm.scene or shared
        self.size: Size | None = None  # Of its picture, once that is known.
        self.tables: dict[str, list[Row]] = {}  # Its rows of a run's optional tables, by name.
        self.repeats: int | None = None  # The runs whose mean is one GPU time, if calibrated.
        self.shaders: list[Row] = []  # Its rows of the table of that name, once it is built.

    # Setting up

    def build(self, time: float) -> None:
        """Set up what draws the arm, and draw its first frame."""
        self.draw(time)

    def adapter(self) -> AdapterInfo | None:
        """Return the adapter that draws it, or None if that is not known."""
        return adapter_info()

    def calibrate(self, time: float) -> None:  # noqa: B027
        """Choose how often one draw repeats work that is too short to time."""

    def close(self) -> None:  # noqa: B027
        """Free what `build` made. `about` still works afterwards."""

    # Timing

    @property
    def duration(self) -> float:
        """The seconds that its animation lasts."""
        return self.scene.duration if self.scene else 0.0

    @abstractmethod
    def draw(self, time: float) -> Row:
        """Draw one frame and wait for it. Return its times and counters, NaN where unknown."""

    @property
    @abstractmethod
    def passes(self) -> Sequence[Row]:
        """The last draw's passes: pass_name, start_ms, gpu_ms, draws and shaded."""

    def draw_untimed(self, time: float) -> None:
        """Draw a frame whose times nobody reads."""
        self.draw(time)

    def periods(self, time: float, windows: int) -> Sequence[Row]:
        """Draw on with `options.in_flight` frames overlapped, and time so many windows of that."""
        raise NotImplementedError  # The constructor has refused in_flight.

    @contextlib.contextmanager
    def single_runs(self) -> Iterator[None]:
        """Make each draw one timed run meanwhile, with no repeats."""
        yield

    def fit_repeats(self, cycle: int) -> None:  # noqa: B027
        """Keep the repeats out of step with work that recurs every `cycle` runs."""

    # What carries over from frame to frame

    @property
    def varies(self) -> bool | None:
        """Whether two draws of an unchanged scene can do different work. None if unknown."""
        return None

    @property
    def has_cache(self) -> bool:
        """Whether it skips work while the scene stands still."""
        return False

    @property
    def history(self) -> int:
        """The earlier frames that it declares a picture to need."""
        return 0

    @property
    def has_state(self) -> bool:
        """Whether it is known to keep anything for the next frame."""
        return False

    @property
    def is_state_known(self) -> bool:
        """Whether `has_state` tells if a picture can depend on earlier frames."""
        return False

    def skip_frame(self) -> None:  # noqa: B027
        """Count a frame without drawing it, to stay in step with the other arms."""

    # Pictures

    def image(self) -> Pixels | None:
        """Return the last draw's picture as RGBA, or None if it gives none."""
        return None

    def picture_size(self, time: float) -> Size | None:
        """Return the size of its picture, or None if it gives none. It needs no `build`."""
        self.draw_untimed(time)
        image = self.image()
        return None if image is None else (image.shape[1], image.shape[0])

    def picture(self, time: float) -> Pixels | Textures:
        """Draw a frame and return its picture, which lasts until the next draw."""
        self.draw_untimed(time)
        image = self.image()
        assert image is not None
        return image

    # Outputs

    @property
    def array_names(self) -> Sequence[str]:
        """The names of the arrays that it runs on."""
        return self.scene._names if isinstance(self.scene, Arrays) else ()

    @property
    def texture_names(self) -> Sequence[str]:
        """Those of `array_names` that are textures."""
        resources = self.scene._resources if isinstance(self.scene, Arrays) else ()
        return [each.name for each in resources if isinstance(each, Texture)]

    def outputs(self, names: Sequence[str]) -> dict[str, NDArray[Any]] | None:
        """Return copies of its output arrays, or None if it gives none.

        `names` are the arrays that any arm writes, for a target that can read any of them.
        """
        return None

    def traffic(self) -> Traffic | None:
        """Return the arrays and bytes that one run reads and writes, or None if unknown."""
        return None

    # Hashing, for a target that is not `opaque`

    def undrawn_scene(self, time: float) -> Scene | Arrays:
        """Return its scene as it would be had it never been drawn."""
        assert self.scene
        return self.scene

    def input_digest(self, undrawn: Any, moments: list[float], digester: Digester) -> bytes:
        """Hash what `undrawn_scene` gave, as it is at these times."""
        raise NotImplementedError

    # The record

    def batches(self) -> list[Row]:
        """Return the rows of its frame's table of batches."""
        return []

    def inspect(self, time: float) -> None:  # noqa: B027
        """Draw untimed frames to fill `tables`, if it has any."""

    def take_notes(self) -> None:  # noqa: B027
        """Keep what the last frame had to say, for `remarks`."""

    def remarks(self) -> list[str]:
        """Return the notes that its frames and its own scene have made."""
        return []

    def about(self, usual_size: Size | None) -> ArmMeta:
        """Describe the arm. Its notes say what sets it apart from the others."""
        arm, notes = self.arm, []
        if self.size and self.size != usual_size:
            notes.append("drawn at {}x{}".format(*self.size))
        if arm.scene and self.shared and arm.scene is not self.shared:
            kind = "arrays" if self.array_names else "a scene"
            notes.append(f"has {kind} of its own ({arm.scene.name})")
        return ArmMeta(
            techniques=[provenance.describe_technique(each) for each in arm.techniques],
            scene=provenance.as_line(self.scene.name) if self.scene else None,
            size=self.size,
            notes=list(dict.fromkeys(map(provenance.as_line, notes + self.remarks()))),
        )
