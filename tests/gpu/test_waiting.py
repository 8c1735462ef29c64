"""Waiting for the GPU, asleep or spinning, and Ctrl-C in the middle of it."""

import math
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from wgpu.backends.wgpu_native._ffi import ffi, lib

import gpuexp as gx
from gpuexp._gpu import spinning
from gpuexp._gpu.device import Gpu
from gpuexp._gpu.interrupts import interrupts_held
from tests.fixtures.workloads import SIZE, boxes, heavy
from tests.support import python

INTERRUPTED_AT_RANDOM = """
import faulthandler, os, random, signal, sys, threading, gpuexp as gx
from gpuexp._gpu.device import adapter_info
from tests.fixtures.workloads import boxes

signal.signal(signal.SIGINT, signal.default_int_handler)
renderer = gx.Renderer(boxes(), size=(8, 8))
renderer.draw()
before, delays = renderer.image(), random.Random(0)
object.__setattr__(adapter_info(), "software", sys.argv[1] == "asleep")
for _ in range(150):
    faulthandler.dump_traceback_later(20, exit=True)  # a lost interrupt ends nothing
    go = threading.Event()
    def interrupt():
        go.wait()
        threading.Event().wait(delays.uniform(0, 0.006))
        os.kill(os.getpid(), signal.SIGINT)
    threading.Thread(target=interrupt).start()
    try:
        go.set()
        while True:
            renderer.draw()
    except KeyboardInterrupt:
        pass
renderer.draw()
print((renderer.image() == before).all())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals")
@pytest.mark.parametrize("how", ["asleep", "spinning"])
def test_no_interrupt_is_lost_or_hangs_a_draw(how):
    assert python("-c", INTERRUPTED_AT_RANDOM, how).strip() == "True"


def test_an_interrupt_waits_for_the_outermost_block():
    handler, reached = signal.getsignal(signal.SIGINT), False
    with pytest.raises(KeyboardInterrupt), interrupts_held():
        with interrupts_held():
            signal.raise_signal(signal.SIGINT)
        reached = True
    assert reached and signal.getsignal(signal.SIGINT) is handler


def test_another_thread_can_draw():
    with ThreadPoolExecutor(1) as thread:
        image = thread.submit(gx.render, boxes(), size=SIZE).result()
    assert np.array_equal(image, gx.render(boxes(), size=SIZE))


@pytest.mark.parametrize("spins", [True, False])
def test_a_fence_lasts_until_the_work_is_done(monkeypatch, spins):
    is_idle = []

    def wait(self):
        fence = spinning.Fence(self.device, spins=spins)
        fence.spin() if spins else fence.wait()
        is_idle.append(lib.wgpuDevicePoll(self.device._internal, False, ffi.NULL))

    with gx.Renderer(boxes(), [heavy(12_000)], size=SIZE) as renderer:
        monkeypatch.setattr(Gpu, "wait", wait)
        monkeypatch.setattr(spinning, "_LONGEST_SECONDS", math.inf)
        for _ in range(3):
            renderer._draw_untimed(0)
        assert len(is_idle) == 3 and all(is_idle) and not spinning._unfinished
