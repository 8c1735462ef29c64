"""Sweeps and searches on executors: threads, processes and a Dask cluster on this machine."""

import itertools
import os
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

import gpuexp as gx
from gpuexp._engine.gpu.device import gpu
from gpuexp._measure.workers import process
from gpuexp._measure.workers.packing import pack, unpack
from tests.fixtures.tuning import numbers, summing
from tests.fixtures.workloads import boxes
from tests.support import model

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it signals processes")

# A notebook's cell. No worker can import what it defines.
CELL = """
import os, signal, time
from dataclasses import dataclass
import numpy as np, gpuexp as gx
from tests.fixtures.tuning import summing

ENDLESS = '''
@group(0) @binding(0) var<storage> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> total: atomic<u32>;
@compute @workgroup_size(1) fn main() {
    for (var i = 0u; i != 1u; i += x[0]) { atomicAdd(&total, 1u); }
}
'''

@dataclass
class Summing:
    each: int

    def apply(self, frame):
        return frame.add(summing(each=self.each))

def make_scene(count, fate=None):
    if fate == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if fate == "raise":
        raise LookupError("no such model")
    if fate == "wait" and not (folder / "waiting").exists():
        (folder / "waiting").write_text(f"{os.getppid()} {os.getpid()}")
        time.sleep(300)
    return gx.Arrays(x=np.arange(count, dtype="u4"), total=np.zeros(1, "u4"))

arms = {"one": [Summing(1)], "four": [Summing(4)]}
"""


@pytest.fixture
def cell(tmp_path, monkeypatch):
    # pytest changes the environment for each test, which would start a new measuring process.
    monkeypatch.setattr(process, "_setting", lambda: None)
    exec(compile(CELL, "<cell>", "exec"), names := {"__name__": "__main__", "folder": tmp_path})
    return names


def sweep(cell, executor, fates, **options):
    over = {"count": [256], "fate": fates}
    return gx.sweep(
        cell["make_scene"], cell["arms"], over=over, trials=1, executor=executor, **options
    )


def fates(results):
    return list(dict.fromkeys(results.summary()["fate"]))


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def once_waiting(folder, action):
    """Calls `action` with the ids of the worker that has the waiting point, and of its process."""
    ids = []

    def watch():
        file = folder / "waiting"
        ids.extend(map(int, wait_until(lambda: file.exists() and file.read_text()).split()))
        action(*ids)

    threading.Thread(target=watch, daemon=True).start()
    return ids


def test_two_sweeps_on_threads_take_turns_on_the_gpu():
    drawn = []

    def run(name):
        arms = {"mine": gx.Arm(draw=lambda time_: (drawn.append(name), time.sleep(0.002)))}
        return gx.sweep(
            lambda count: boxes(), arms, over={"count": [1]}, trials=2, executor=threads
        )

    with ThreadPoolExecutor(4) as threads, ThreadPoolExecutor(2) as callers:
        assert all(len(each.frames) == 6 for each in callers.map(run, "ab"))
    assert sorted(name for name, _ in itertools.groupby(drawn)) == ["a", "b"]


def test_a_thread_that_hangs_costs_its_point():
    stuck = threading.Event()

    def make_scene(count):
        return stuck.wait() if count == 1 else numbers()

    arms = {"a": gx.Arm(draw=lambda time: None)}
    gx.compare(numbers(), arms, trials=1)  # So that no step of the sweep is slow.
    with (
        ThreadPoolExecutor(1) as thread,
        pytest.warns(UserWarning, match="count=1: a thread .* hung"),
    ):
        results = gx.sweep(
            make_scene, arms, over={"count": [1, 2]}, trials=1, executor=thread, timeout=3
        )
    stuck.set()
    assert list(results.summary()["count"]) == [2]


def test_a_thread_that_waits_for_the_gpu_leaves_the_rest_to_a_new_process(cell, monkeypatch):
    """Only the wait is endless here, since a real shader would take this process's device."""
    gx.compare(numbers(), cell["arms"], trials=1)
    never = threading.Event()
    monkeypatch.setattr(gpu().device, "_poll_wait", never.wait)
    try:
        with ThreadPoolExecutor(1) as thread, pytest.warns(UserWarning):
            results = sweep(cell, thread, ["a", "b"], timeout=5)
    finally:
        never.set()  # Every later wait in this process queues behind that one.
    assert fates(results) == ["b"] and "device is stuck" in results.meta["omissions"][1]


def test_a_pool_of_processes_outlives_a_crash_and_its_own_workers_death(cell, tmp_path):
    gx.adapter_info()  # A fork's copy of an open device is of no use.
    with ProcessPoolExecutor(1) as pool, pytest.warns(UserWarning):
        worker = pool.submit(os.getpid).result()

        def kill(parent, _):
            assert parent == worker
            os.kill(worker, signal.SIGKILL)

        ids = once_waiting(tmp_path, kill)
        results = sweep(cell, pool, ["crash", "wait", "b"])
    assert fates(results) == ["wait", "b"] and results.outputs["four"]["total"] == 255 * 128
    crash, death = results.meta["omissions"]
    assert "fate=crash" in crash and "died (Killed)" in crash and "A worker died" in death
    wait_until(lambda: not is_running(ids[1]))


def test_what_cannot_be_sent_is_refused(cell):
    cell["folder"] = threading.Lock()
    with ProcessPoolExecutor(1) as pool:
        with pytest.raises(gx.Error, match=r"cannot be sent to a worker: .*lock"):
            sweep(cell, pool, ["a"])
        with pytest.raises(gx.Error, match="every_adapter needs a Dask client"):
            sweep(cell, pool, ["a"], every_adapter=True)
    with pytest.raises(gx.Error, match="takes no work"):
        sweep(cell, pool, ["a"])


@pytest.fixture(scope="module")
def client():
    """Lavapipe at another vector width is another adapter, by name and by speed."""
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        client.run(lambda: os.environ.update(LP_NUM_THREADS="1"))
        narrow = max(client.nthreads())
        client.run(lambda: os.environ.update(LP_NATIVE_VECTOR_WIDTH="128"), workers=[narrow])
        yield client


@pytest.mark.filterwarnings("ignore:Not used")
class TestOnDask:
    """In this order, since the last kills a worker."""

    def test_every_adapter_measures_every_point_and_a_checkpoint_keeps_them_apart(
        self, client, cell, tmp_path
    ):
        if "256 bits" not in gx.adapter_info().name:
            pytest.skip("there is no second adapter")
        options = {"every_adapter": True, "checkpoint": tmp_path / "sweep.gpuexp"}
        with pytest.warns(
            UserWarning, match=r"raise on llvmpipe.*LookupError.*in make_scene, .*, line \d+"
        ):
            results = sweep(cell, client, ["a", "raise", "b"], **options)
        table = results.summary()
        assert table["adapter"].nunique() == 2 and (table["max_error"] == 0).all()
        assert table.groupby(["adapter", "fate"]).size().tolist() == [2] * 4
        assert results.frames.groupby("run")["adapter"].nunique().max() == 1
        again = sweep(cell, client, ["a", "b"], **options)
        assert again.frames["wall_ms"].tolist() == results.frames["wall_ms"].tolist()

        searched = gx.tune(
            numbers(),
            summing,
            over={"width": [64, 48]},
            trials=1,
            executor=client,
            every_adapter=True,
        )
        assert searched.best == {"width": 64} and searched.plot("front")
        assert searched.candidates.groupby("adapter").size().tolist() == [2, 2]

    @pytest.mark.parametrize("which", [min, max])
    def test_a_busy_worker_is_not_waited_for(self, client, cell, tmp_path, which):
        def occupy():
            while not (tmp_path / "free").exists():
                time.sleep(0.05)

        other_work = client.submit(occupy, workers=[which(client.nthreads())], pure=False)
        wait_until(lambda: any(client.processing().values()))
        # Only a sweep that waits for the busy worker needs this to end.
        (patience := threading.Timer(120, (tmp_path / "free").touch)).start()
        try:
            assert fates(sweep(cell, client, ["a"], timeout=60)) == ["a"] and not other_work.done()
        finally:
            patience.cancel()
            (tmp_path / "free").touch()
            other_work.result()

    def test_an_endless_shader_costs_its_candidate(self, client, cell):
        """Lavapipe ends a loop after 65,535 turns, so there are billions of them."""

        def make(kind):
            return (
                gx.Compute("sum", endless, groups=(60_000, 60_000))
                if kind == "endless"
                else summing()
            )

        endless, options = cell["ENDLESS"], {"trials": 1, "budget": 3600, "timeout": 6}
        if not gx.adapter_info().software:
            pytest.skip("it would hang a real GPU")
        with pytest.warns(UserWarning, match="kind=endless: .* hung"):
            results = gx.tune(
                numbers(), make, over={"kind": ["sum", "endless"]}, executor=client, **options
            )
        assert results.best == {"kind": "sum"} and results.candidates["adapter"].nunique() == 1
        assert results.candidates.set_index("kind").loc["endless", "status"] == "failed"

    def test_a_worker_that_is_killed_costs_its_point(self, client, cell, tmp_path):
        workers = client.run(os.getpid).values()

        def kill(worker, _):
            assert worker in workers
            os.kill(worker, signal.SIGKILL)

        ids = once_waiting(tmp_path, kill)
        with pytest.warns(UserWarning, match="fate=wait: the worker tcp://127.0.0.1:.* died"):
            results = sweep(cell, client, ["a", "wait", "b"])
        assert fates(results) == ["a", "b"] and "died" in repr(results)
        wait_until(lambda: not is_running(ids[1]))


def animated_city():
    scene = gx.scenes.city(6, 2)
    scene.overlay, scene.shadow_size = gx.Card(text="fps", width=20, height=10, fill="#123"), 32
    return scene


@pytest.mark.parametrize("make_scene", [animated_city, lambda: gx.load(model("Fox"))])
def test_a_scene_arrives_whole_and_still_moves(make_scene, monkeypatch):
    scene = make_scene()
    pictures = [gx.render(scene, size=(32, 24), time=time) for time in (0.3, 2.1)]
    packed = pack(scene)
    # As on a machine that was started later than this one.
    monkeypatch.setattr("pygfx.utils.transform.perf_counter_ns", itertools.count(1).__next__)
    copy = unpack(packed)
    assert copy.root is not scene.root and (pictures[0] != pictures[1]).any()
    for time_, picture in zip((0.3, 2.1), pictures, strict=True):
        np.testing.assert_array_equal(gx.render(copy, size=(32, 24), time=time_), picture)
