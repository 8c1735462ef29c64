"""Waiting for the GPU, asleep or spinning, and Ctrl-C in the middle of it."""

import math
import signal
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pytest
from wgpu.backends.wgpu_native._ffi import ffi, lib

import gpuexp as gx
from gpuexp._engine.gpu import waiting
from gpuexp._engine.gpu.device import Gpu, gpu
from gpuexp._engine.gpu.waiting import interrupts_held
from tests.engine.graph.kit import kernel
from tests.fixtures.workloads import SIZE, boxes, heavy
from tests.support import ROOT, python

INTERRUPTED_AT_RANDOM = """
import faulthandler, os, random, signal, sys, threading, gpuexp as gx
from gpuexp._engine.gpu.device import adapter_info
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


NEVER_ENDS = """
import os, signal, sys, threading, numpy as np, gpuexp as gx
from gpuexp._engine.gpu import waiting
from gpuexp._engine.gpu.device import gpu
from gpuexp._engine.gpu.timer import StampRing
from tests.engine.graph.kit import kernel

signal.signal(signal.SIGINT, signal.default_int_handler)
waiting._GRACE_SECONDS = waiting._LONGEST_SECONDS = 0.1
object.__setattr__(gx.adapter_info(), "software", sys.argv[1] == "asleep")
# lavapipe leaves a loop after 65,535 turns, so it takes many threads to keep it busy for hours.
body = "while go > 0.0 { atomicAdd(&y, 1u); }"
wgsl = kernel("<uniform> go: f32; <storage, read_write> y: atomic<u32>", body, "64")
endless = gx.Compute("k", wgsl, bind={"go": lambda time: time}, groups=(60_000, 16))
idle = gx.Compute("k", wgsl, bind={"go": 0}, groups=1)
arrays = gx.Arrays(y=np.zeros(1, "u4"))
try:
    with gx.Renderer(arrays, [endless]) as renderer:
        assert renderer.frame
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        if sys.argv[1] == "in flight":
            renderer._submit(1, StampRing(1))
            gpu().fence().wait()
        else:
            renderer.draw(1)
except KeyboardInterrupt as interrupt:
    print(interrupt)
try:
    gx.compare(arrays, {"idle": [idle]})
except gx.Error as error:
    print(error)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals")
@pytest.mark.parametrize("how", ["asleep", "in flight"])
def test_ctrl_c_returns_from_a_loop_that_never_ends_and_python_can_exit(how):
    if not gx.adapter_info().software:
        pytest.skip("it would hang a real GPU, which other programs may be using")
    command = [sys.executable, "-c", NEVER_ENDS, how]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    assert ["restart Python" in line for line in done.stdout.splitlines()] == [True, True]


def test_the_device_is_back_once_work_that_was_only_slow_has_ended(monkeypatch):
    ended, wait = threading.Event(), gpu().device._poll_wait
    before = gx.render(boxes(), size=SIZE)

    def slow():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        ended.wait(60)
        wait()

    monkeypatch.setattr(waiting, "_GRACE_SECONDS", 0.05)
    monkeypatch.setitem(vars(gpu().info), "software", True)
    with gx.Renderer(boxes(), size=SIZE) as renderer:
        renderer.draw()
        try:
            with monkeypatch.context() as patch:
                patch.setattr(gpu().device, "_poll_wait", slow)
                with pytest.raises(KeyboardInterrupt, match="still running"):
                    renderer.draw()
            with pytest.raises(gx.Error, match="still running"):
                renderer.draw()
        finally:
            ended.set()
            for each in waiting._abandoned:
                each.result()
        renderer.draw()
        assert np.array_equal(renderer.image(), before)


def test_a_search_blames_no_candidate_for_a_device_that_is_still_busy(monkeypatch, tmp_path):
    wgsl, seen = kernel("<storage, read_write> y: u32", "y = 1u;"), set()

    def make(groups):
        seen.add(groups)
        if len(seen) == 4 and not waiting._abandoned:
            monkeypatch.setattr(waiting, "_abandoned", [Future()])
            raise KeyboardInterrupt(waiting.STILL_RUNNING)
        return gx.Compute("k", wgsl, groups=groups)

    arrays, options = gx.Arrays(y=np.zeros(1, "u4")), {"trials": 3, "progress": False}
    with pytest.raises(KeyboardInterrupt, match="still running") as raised:
        gx.tune(
            arrays, make, over={"groups": [1, 2, 3, 4]}, checkpoint=tmp_path / "a.gpuexp", **options
        )
    statuses = set(raised.value.results.candidates["status"])
    assert statuses and "failed" not in statuses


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
        fence = waiting.Fence(self.device, spins=spins)
        fence.spin() if spins else fence.wait()
        is_idle.append(lib.wgpuDevicePoll(self.device._internal, False, ffi.NULL))

    with gx.Renderer(boxes(), [heavy(12_000)], size=SIZE) as renderer:
        monkeypatch.setattr(Gpu, "wait", wait)
        monkeypatch.setattr(waiting, "_LONGEST_SECONDS", math.inf)
        for _ in range(3):
            renderer._draw_untimed(0)
        assert len(is_idle) == 3 and all(is_idle) and not waiting._unfinished
