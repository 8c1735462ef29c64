"""What a submit leaves to be collected once the GPU is done with it."""

from dataclasses import dataclass

from .commands import Readback
from .counters import Counters
from .timer import Queries


@dataclass(frozen=True)
class Ticket:
    """Its queries and read-backs hold until the executor's next submit."""

    counters: Counters
    draws: list[int]  # of each span
    queries: Queries | None  # with a pair of stamps for each span of each repeat
    readbacks: list[Readback]
    repeats: int = 1
    upload_ms: float = 0.0
    submit_ms: float = 0.0
    idle: frozenset[int] = frozenset()  # spans that had nothing to do
