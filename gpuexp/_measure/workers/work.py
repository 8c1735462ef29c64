"""What a worker is given, and what it gives back."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from ..._data.meta import Meta
from ..._engine.gpu.device import adapter_info
from .. import failures
from ..progress import Steps


class Adapter(NamedTuple):
    """Times are set against each other only where both of these agree."""

    name: str
    driver: str

    @classmethod
    def here(cls) -> "Adapter":
        return cls(adapter_info().name, adapter_info().driver)

    @classmethod
    def of(cls, meta: Meta) -> "Adapter":
        return cls(meta.adapter, meta.driver)

    def __str__(self) -> str:
        return f"{self.name} ({self.driver})"


class Work(Protocol):
    """What the tasks of one sweep or search share. A worker keeps it from one task to the next."""

    def steps(self, task: Any) -> Steps[Any]: ...

    def close(self) -> None: ...


@dataclass
class Outcome:
    value: Any = None
    failure: str = ""  # Why there is no value.
    error: BaseException | None = None  # None if the failure is a worker's death or a hang.
    is_stranded: bool = False  # No worker is left that could take the task.
    is_declined: bool = False  # The worker has another adapter, or has not been sent the work.
    adapter: Adapter | None = None
    gpu: str = ""  # The machine and its GPU, on which one task runs at a time.
    is_in_process: bool = False
    blocks_device: bool = False  # The caller's own, on which a thread waits for ever.
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of_error(cls, error: BaseException) -> "Outcome":
        return cls(failure=failures.explain(error), error=error)

    def pass_on(self) -> None:
        """Warn as the task did, and raise what no task may swallow, such as `SystemExit`."""
        for text in self.warnings:
            warnings.warn(text, stacklevel=2)
        if self.error and not isinstance(self.error, Exception):
            raise self.error


def perform(steps: Steps[Any], after_each: Callable[[], object]) -> Outcome:
    try:
        while True:
            next(steps)
            after_each()
    except StopIteration as end:
        return Outcome(end.value)
    except BaseException as error:  # The caller raises those that are no Exception.
        steps.close()
        return Outcome.of_error(error)
