"""What a run records beside its tables and pictures.

docs/reference/results-format.md describes each field.

To record something new, write a dataclass and give `Meta` a field of that type like `kernels`.
It is then saved, checked at load and shown in `Results.meta`, and the format's version stays.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from .diagnosis import Diagnosis
from .hitches import Hitch
from .kernels import Kernels
from .pictures import PictureSignature
from .records import OPTIONAL, Amount, Count, Label, Positive, expect
from .tuning import Tuning

Size = tuple[Count, Count]
Stop = Literal["precise", "budget", "trials", "interrupted", "failed"]


@dataclass(frozen=True)
class TechniqueMeta:
    name: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class ProgramMeta:
    """What untimed frames showed of a program on wgpu."""

    held_bytes: Count | None = None  # Of all buffers and textures on its devices.
    pass_contents: dict[str, str] = field(default_factory=dict)  # Their main pygfx objects.


@dataclass(frozen=True, kw_only=True)
class ArmMeta:
    """How an arm was drawn."""

    techniques: list[TechniqueMeta] = field(default_factory=list)
    # A hash of each piece of WGSL and each value that the techniques add, where these are known.
    shaders: dict[str, str] | None = field(default=None, metadata=OPTIONAL)
    parameters: dict[str, str] | None = field(default=None, metadata=OPTIONAL)
    scene: str | None = None
    size: Size | None = None
    draw: str | None = None  # The name of the user's function.
    program: ProgramMeta | None = field(default=None, metadata=OPTIONAL)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class ReferenceMeta(ArmMeta):
    non_finite: Count = 0


@dataclass(frozen=True)
class Revisit:
    """A trial that stood out, drawn again."""

    trial: Count
    ms: dict[str, dict[str, Amount | None]]  # By arm and metric.


@dataclass(frozen=True)
class ArmSurvey:
    """The work that recurs in an arm's consecutive frames."""

    frames: Count  # That were drawn.
    cycle: Positive = 1
    hitches: dict[str, Hitch] = field(default_factory=dict)  # By metric.
    is_cut_short: bool = False


@dataclass(frozen=True)
class Settling:
    """How long the pictures that depend on earlier frames took to settle."""

    frames: Count  # That were drawn for the errors to settle.
    lead_in: Count  # The frames that settle them again, after a jump in time.
    growing: list[str]  # Arms whose error had not stopped growing.


@dataclass(frozen=True)
class Host:
    """The machine that issued the draws."""

    cpu: str
    cores: Count | None  # Logical.
    memory_bytes: Count
    load: Amount | None  # The share of all cores that other processes kept busy, from 0 to 1.


@dataclass(frozen=True)
class Range:
    low: Amount
    median: Amount
    high: Amount


@dataclass(frozen=True)
class GpuClocks:
    """The GPU's clocks, read between trials."""

    graphics_mhz: Range
    memory_mhz: Range
    samples: Positive


@dataclass(kw_only=True)
class Meta:
    """The metadata of one run."""

    created: str
    adapter: str
    driver: str
    backend: str
    software: bool
    timestamps: bool
    timestamp_note: str = ""
    platform: str = ""
    versions: dict[str, str]
    host: Host | None = None
    gpu_clocks: GpuClocks | None = None

    scene: str
    scene_notes: list[str] = field(default_factory=list)
    size: Size
    pixel_ratio: Amount = 1.0
    duration: Amount
    arms: dict[str, ArmMeta]  # The baseline is first.
    point: dict[str, Label] = field(default_factory=dict)

    metric: str
    in_flight: Positive = 1
    margin: Amount
    times: list[float] | None = None
    seed: int | None = None
    trials: Count
    revisits: list[Revisit] | None = None  # None if the run could draw no trial again.
    survey: dict[str, ArmSurvey] = field(default_factory=dict)
    stopped: Stop
    warnings: list[str] = field(default_factory=list)

    image_time: float = 0.0
    flip_sampled: bool = False
    # How the image errors are less than exact, if they are.
    image_error_notes: list[str] | None = field(default=None, metadata=OPTIONAL)
    settling: Settling | None = None
    resampled_from: dict[str, Size] = field(default_factory=dict)
    reference: ReferenceMeta | None = None
    picture_signature: PictureSignature | None = None

    kernels: Kernels | None = field(default=None, metadata=OPTIONAL)
    tuning: Tuning | None = field(default=None, metadata=OPTIONAL)
    diagnosis: Diagnosis | None = field(default=None, metadata=OPTIONAL)
    # What a checkpoint must match, and the digests that tell a stale point.
    sweep: dict[str, Any] | None = field(default=None, metadata=OPTIONAL)
    workload: dict[str, Any] | None = field(default=None, metadata=OPTIONAL)
    omissions: list[str] | None = field(default=None, metadata=OPTIONAL)

    @property
    def is_whole(self) -> bool:
        """Whether the run ended by itself."""
        return self.stopped not in ("interrupted", "failed")

    def check(self) -> None:
        """Raise `ValueError` if the fields of a stored run contradict each other."""
        for each in self.revisits or ():
            expect(each.ms.keys() == self.arms.keys(), "a revisit is not of its arms")
        if self.picture_signature:
            self.picture_signature.check(self.arms)
        if self.kernels:
            self.kernels.check(self.arms)
        if self.tuning:
            self.tuning.check()
        if self.diagnosis:
            self.diagnosis.check(self.arms)
