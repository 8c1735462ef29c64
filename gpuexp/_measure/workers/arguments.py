"""The arguments that say where to measure, and the pool that they lead to."""

import sys
from concurrent import futures
from dataclasses import dataclass
from typing import Any

from ..._errors import ArgumentError, brief, check_choice, check_number
from .dask_pool import DaskPool
from .pool import FuturesPool, Pool
from .work import Work

_DEFAULT_TIMEOUT = 120.0


@dataclass(frozen=True)
class Workers:
    """The checked arguments that say where to measure."""

    executor: Any
    every_adapter: bool
    timeout: float

    @classmethod
    def checked(cls, executor: Any, every_adapter: bool, timeout: float | None) -> "Workers | None":
        check_choice("every_adapter", every_adapter, (False, True))
        if executor is None:
            if every_adapter or timeout is not None:
                name = "every_adapter" if every_adapter else "timeout"
                raise ArgumentError(f"{name} is for workers, so it needs executor=")
            return None
        if _is_dask(executor):
            if executor.asynchronous or executor.status != "running":
                raise ArgumentError("the Dask client must be running, and not asynchronous")
        elif not isinstance(executor, futures.Executor):
            raise ArgumentError(
                "executor must be a Dask client or a concurrent.futures.Executor; "
                f"got {brief(executor)}"
            )
        elif every_adapter:
            raise ArgumentError(
                "every_adapter needs a Dask client, since no other executor lets a worker be "
                "chosen. Or measure on each machine, and give the files to gx.Results.load"
            )
        seconds = _DEFAULT_TIMEOUT if timeout is None else check_number("timeout", timeout, 1, 1e6)
        return cls(executor, every_adapter, seconds)

    def pool(self, work: Work) -> Pool:
        if _is_dask(self.executor):
            return DaskPool(self.executor, work, self.timeout, every_adapter=self.every_adapter)
        return FuturesPool(self.executor, work, self.timeout)


def _is_dask(executor: object) -> bool:
    """Nobody has a client without having imported it."""
    return isinstance(executor, getattr(sys.modules.get("distributed"), "Client", ()))
