"""What is checked of the arms besides their times: the base class, and the check of pictures."""

from dataclasses import replace
from typing import Any

from .._data.array_error import Array
from .._data.meta import ReferenceMeta
from .._data.pictures import Pictures, PictureSignature
from . import provenance
from .image_error.check import PictureCheck
from .image_error.errors import Row
from .progress import Steps
from .signature import picture_signature
from .targets.lineup import Lineup


class Check:
    """Finds how each arm's results differ from the baseline's. This one compares nothing."""

    def __init__(self, lineup: Lineup) -> None:
        self._lineup = lineup
        self.pictures = PictureCheck(lineup.options.times)
        self.outputs: dict[str, dict[str, Array]] = {}

    def steps(self, time: float) -> Steps[None]:
        """Do all that comes between building the targets and their trials."""
        yield from self.calibrate(time)

    def calibrate(self, time: float) -> Steps[None]:
        for target in self._lineup:
            yield 0.5, f"Finding how often to repeat {target.name}"
            target.calibrate(time)

    def check_timed_runs(self) -> None:
        """Check what the trials left, before the targets are built again or closed."""

    def image_errors(self) -> list[Row]:
        """Return the rows of the table of that name."""
        return self.pictures.errors

    def kept_pictures(self) -> Pictures | None:
        return self.pictures.pictures()

    def close(self) -> None:
        """Free what it holds on the GPU."""

    def meta(self) -> dict[str, Any]:
        """Return the fields of `Meta` that it knows."""
        return self.pictures.meta()


class ImageCheck(Check):
    """Compares pictures with the baseline's, or with those of a reference that is never timed."""

    def __init__(self, lineup: Lineup) -> None:
        super().__init__(lineup)
        self._signature: PictureSignature | None = None
        arm = lineup.options.reference
        untimed = replace(lineup.options, in_flight=1)
        self._reference = arm and Lineup(lineup.scene, {"reference": arm}, untimed)

    def steps(self, time: float) -> Steps[None]:
        arms, duration = {each.name: each for each in self._lineup}, self._lineup.duration
        reference = None
        if self._reference:
            yield 0, "Setting up the reference"
            self._reference.update_scenes()
            reference = self._reference.baseline
            reference.build(time)
            reference.take_notes()
        is_alone = len(arms) == 1 and not reference
        if self._lineup.options.is_brief and self._lineup.baseline.opaque and is_alone:
            self.pictures.keep_picture(self._lineup.baseline, time)
        else:
            yield from self.pictures.steps(arms, duration, reference)
        self.close()  # Or the reference's memory would weigh on the trials.
        self._signature = picture_signature(arms, duration)

    def close(self) -> None:
        if self._reference:
            self._reference.close()

    def meta(self) -> dict[str, Any]:
        meta = super().meta() | {"picture_signature": self._signature}
        if self._reference:
            target = self._reference.baseline
            notes = dict.fromkeys(map(provenance.as_line, target.remarks()))  # None on its timing.
            non_finite = self.pictures.reference_non_finite
            about: dict[str, Any] = vars(target.about(None)) | {"notes": [*notes]}
            meta["reference"] = ReferenceMeta(**about, non_finite=non_finite)
        return meta
