"""How much of the shading is texture reads: what a frame saves when its images are tiny."""

from ..._capture.tiny_textures import TinyTextures
from ..._data.diagnosis import TextureReads
from ..progress import Steps
from .shares import Shares
from .subject import SETTING_UP, WHOLE, Experiment, Samples, Subject, mean_of, measured

_TINY = Experiment(tiny_textures=True)
_SIZEABLE, _PRECISE, _WORTH_ADVICE = 0.15, 0.03, 0.1  # Of the frame.
_TRIALS = range(4, 30)


def find_texture_reads(
    subject: Subject, shares: Shares, seconds: float
) -> Steps[TextureReads | None]:
    """None if shading is a small share, or reads no texture that can be shrunk."""
    if shares.ms["shading"].value < _SIZEABLE * shares.total:
        return None

    def saving(samples: Samples) -> tuple[float, float]:
        pairs = zip(samples[WHOLE], samples[_TINY], strict=True)
        return mean_of(whole.gpu_ms - tiny.gpu_ms for whole, tiny in pairs)

    def is_sure(samples: Samples) -> bool:
        return saving(samples)[1] <= _PRECISE * shares.total

    try:
        yield 0, f"{SETTING_UP} an experiment"
        subject.draw(_TINY, subject.moment)
        if not (shrunk := list(subject.tiny.shrunk)):
            subject.release()
            return None
        status = "Trying tiny textures"
        samples = yield from subject.trials([WHOLE, _TINY], _TRIALS, seconds, status, is_sure)
    finally:
        subject.tiny = TinyTextures()
    plain = sum(each.mip_level_count == 1 for each in shrunk)
    return TextureReads(measured(*saving(samples)), len(shrunk), plain)


def texture_advice(reads: TextureReads | None, shares: Shares) -> list[str]:
    if not reads or not reads.ms.low or reads.ms.value < _WORTH_ADVICE * shares.total:
        return []
    if not (count := reads.without_mipmaps):
        return ["Smaller or compressed textures would help."]
    lacking = f"{count:,} textures have" if count > 1 else "One texture has"
    return [f"{lacking} no mipmaps. Those, or smaller or compressed textures, would help."]
