"""Lets several processes prepare at once, while only one at a time uses the GPU.

A process's clock stands still while it waits for its turn, so budgets and times are as they
would be alone.
"""

import contextlib
import fcntl
import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from wgpu.backends.wgpu_native import GPUQueue

from gpuexp._measure.diagnose.diagnoser import Diagnoser
from gpuexp._measure.diagnose.subject import SETTING_UP


class Turns:
    def __init__(self):
        self._file = (Path(tempfile.gettempdir()) / "gpuexp-benchmark.lock").open("w")
        self._since, self.waited, self.held = None, 0.0, 0.0
        self.stops_at = lambda status: False  # Where to interrupt a diagnosis.
        self.stages = Counter()  # The seconds that it spent under each status.
        for name, module in list(sys.modules.items()):
            if name.startswith("gpuexp.") and vars(module).get("perf_counter") is time.perf_counter:
                module.perf_counter = self.clock
        submit, step = GPUQueue.submit, Diagnoser.step

        def submit_in_turn(queue, buffers):
            if self._since:
                return submit(queue, buffers)
            with self.turn():
                submit(queue, buffers)
                return queue._device._poll_wait()

        def step_in_turn(diagnoser):
            if self.stops_at(diagnoser.status):
                raise KeyboardInterrupt
            self.hold(not diagnoser.status.startswith(SETTING_UP))
            began, stage = self.clock(), re.sub(r"Trial \d+", "Trial", diagnoser.status)
            goes_on = step(diagnoser)
            self.stages[stage] += self.clock() - began
            if not goes_on:
                self.hold(False)
            return goes_on

        GPUQueue.submit, Diagnoser.step = submit_in_turn, step_in_turn

    def clock(self):
        return time.perf_counter() - self.waited

    def hold(self, is_wanted):
        now = time.perf_counter()
        if is_wanted and not self._since:
            fcntl.flock(self._file, fcntl.LOCK_EX)
            self._since = time.perf_counter()
            self.waited += self._since - now
        elif self._since and not is_wanted:
            fcntl.flock(self._file, fcntl.LOCK_UN)
            self._since, self.held = None, self.held + now - self._since

    @contextlib.contextmanager
    def turn(self):
        self.hold(True)
        try:
            yield
        finally:
            self.hold(False)
