"""Sends commands to the queue, in as many submits as Metal needs."""

from typing import Any

from .device import gpu

# wgpu loses a Metal device that has 4,096 command buffers made and not yet submitted. It makes two
# for a pass, and one for the copies between two passes.
PASSES_A_SUBMIT = 1300


class Submission:
    def __init__(self) -> None:
        self._encoders = [gpu().device.create_command_encoder()]
        self._room = PASSES_A_SUBMIT

    @property
    def calls(self) -> int:
        """Into wgpu, to make, finish and submit its encoders."""
        return 3 * len(self._encoders)

    def encoder(self) -> Any:
        """For one more pass or copy."""
        if not self._room:
            self._encoders.append(gpu().device.create_command_encoder())
            self._room = PASSES_A_SUBMIT
        self._room -= 1
        return self._encoders[-1]

    def submit(self) -> None:
        # Finishing is what makes the command buffers, and it is slow. Where it can all come first,
        # the GPU does not idle in the middle of a frame.
        finished = (each.finish() for each in self._encoders)
        for commands in finished if gpu().info.backend == "Metal" else list(finished):
            gpu().device.queue.submit([commands])
