"""Lets several benchmarks set up at once, while only one at a time is timed.

    python -m tests.benchmarks.turns NAME [its arguments] &

A process holds the turn for its trials, and its other submits wait until none does. Its clock
stands still while it waits, so budgets and times are as they would be alone. It needs POSIX.
"""

# gpuexp is imported late, since some benchmarks draw with another checkout's.
import contextlib
import fcntl
import functools
import runpy
import sys
import tempfile
import time
from pathlib import Path
from time import perf_counter as real_clock
from unittest.mock import patch

from wgpu.backends.wgpu_native import GPUQueue

# How the statuses begin of a diagnosis's steps that time nothing.
UNTIMED = "Setting up", "Checking", "Scoring", "Filming", "Reading", "Settling"


class Lock:
    def __init__(self):
        self._file = (Path(tempfile.gettempdir()) / "gpuexp-benchmark.lock").open("w")
        self.since, self.waited, self.held, self.is_pinned = None, 0.0, 0.0, False

    def hold(self, is_wanted, kind=fcntl.LOCK_EX):
        now = real_clock()
        if is_wanted and not self.since:
            fcntl.flock(self._file, kind)
            self.since = real_clock()
            self.waited += self.since - now
        elif self.since and not is_wanted and not self.is_pinned:
            fcntl.flock(self._file, fcntl.LOCK_UN)
            self.since, self.held = None, self.held + now - self.since


lock = Lock()


def clock():
    return real_clock() - lock.waited


@contextlib.contextmanager
def turn():
    """Keep the GPU to this process."""
    was_held, was_pinned = bool(lock.since), lock.is_pinned
    lock.hold(True)
    lock.is_pinned = True
    try:
        yield
    finally:
        lock.is_pinned = was_pinned
        lock.hold(was_held)


def submits_in_turn():
    """Return a patch under which untimed work waits for other processes' turns to end."""
    submit = GPUQueue.submit

    def submit_in_turn(queue, buffers):
        if lock.since:
            return submit(queue, buffers)
        lock.hold(True, fcntl.LOCK_SH)
        try:
            submit(queue, buffers)
            return queue._device._poll_wait()
        finally:
            lock.hold(False)

    return patch.object(GPUQueue, "submit", submit_in_turn)


def _holding(steps, is_wanted):
    @functools.wraps(steps)
    def held(*arguments, **options):
        lock.hold(is_wanted)
        try:
            return (yield from steps(*arguments, **options))
        finally:
            lock.hold(not is_wanted)

    return held


@functools.cache
def share_the_gpu():
    """Make every comparison and diagnosis of this process take turns."""
    time.perf_counter = clock
    for name, module in list(sys.modules.items()):
        if name.startswith("gpuexp.") and vars(module).get("perf_counter") is real_clock:
            module.perf_counter = clock
    submits_in_turn().start()

    from gpuexp._measure.diagnose.diagnoser import Diagnoser
    from gpuexp._measure.output_check import OutputCheck
    from gpuexp._measure.runner import Runner

    step = Diagnoser.step

    def step_in_turn(diagnoser):
        lock.hold(not diagnoser.status.startswith(UNTIMED))
        if not (goes_on := step(diagnoser)):
            lock.hold(False)
        return goes_on

    Diagnoser.step = step_in_turn
    OutputCheck.steps = _holding(OutputCheck.steps, True)  # It times kernels, to fit their repeats.
    Runner.find_cycles = _holding(Runner.find_cycles, True)
    Runner.run = _holding(Runner.run, True)
    Runner._rebuild = _holding(Runner._rebuild, False)


def main():
    share_the_gpu()
    del sys.argv[0]
    try:
        runpy.run_module(f"tests.benchmarks.{sys.argv[0]}", run_name="__main__", alter_sys=True)
    finally:
        print(f"It had the GPU for {lock.held:.1f} s, and waited for {lock.waited:.1f} s.")


if __name__ == "__main__":
    # Benchmarks import this module by its name, and must get the same lock.
    from tests.benchmarks import turns

    turns.main()
