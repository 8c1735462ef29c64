"""A checkpoint loses nothing to another process or to a kill, and each point costs the same."""

import json
import os
import shutil
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import gpuexp as gx
from gpuexp._data import files, journal, storage
from gpuexp._data.tuning import Candidate
from gpuexp._measure import comparison
from gpuexp._measure.checkpoint import Checkpoint
from tests.fixtures.synthetic import make_run
from tests.fixtures.workloads import boxes

FIXTURES = Path(__file__).parent.parent / "fixtures"  # Its checkpoints are gpuexp 0.1.0's.
SETUP = {"arms": [["a"]], "parameters": ["count"], "options": {}}
RUN = make_run({"a": 1}, trials=2, size=(16, 8), sweep=SETUP)


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(comparison, "_WARM_UP_SECONDS", 0)
    return tmp_path / "kept.gpuexp"


def add(checkpoint, *counts, **meta):
    for count in counts:
        checkpoint.add_point(replace(RUN, meta=replace(RUN.meta, point={"count": count}, **meta)))
        checkpoint.save(stacklevel=1)
    return checkpoint


def counts(path):
    return sorted(run.meta.point["count"] for run in storage.read(path))


def test_processes_that_write_at_once_keep_all_points(path):
    script = (
        "from tests.measure.test_checkpoint_file import *\n"
        "file = Checkpoint(sys.argv[1], 'sweep', SETUP)\n"
        "print(flush=True); first = int(input())\n"
        "for count in range(first, first + 20):\n"
        "    add(file, count)\n"
        "    if count % 7 == 0: file.close()\n"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", script, path]
    with subprocess.Popen(command, **pipes) as other:
        file = Checkpoint(path, "sweep", SETUP)
        other.stdout.readline()
        print(20, file=other.stdin, flush=True)
        for count in range(20):
            add(file, count)
            if count % 7 == 0:
                file.close()
    assert other.returncode == 0 and counts(path) == list(range(40))


def test_a_sweep_keeps_the_points_that_another_added_meanwhile(path):
    def sweep(make_scene, values):
        options = {"size": (16, 8), "trials": 1, "checkpoint": path}
        return gx.sweep(make_scene, {"a": []}, over={"count": values}, **options)

    def make_scene(count):
        if count == 2:
            assert gx.Results.load(path).images["a"].shape == (8, 16, 4)
            sweep(boxes, [3])
        return boxes(count)

    assert list(sweep(make_scene, [1, 2]).summary()["count"]) == [1, 2]
    with zipfile.ZipFile(path) as archive:
        runs = json.loads(archive.read("meta.json"))["runs"]
    pictured = {run["point"]["count"]: bool(run["pictures"]) for run in runs}
    assert pictured == {1: False, 2: True, 3: False}


def test_another_sweep_that_came_first_is_not_overwritten(path):
    setup = SETUP | {"size": [8, 8]}
    ours, theirs = Checkpoint(path, "sweep", SETUP), Checkpoint(path, "sweep", setup)
    add(theirs, 1, sweep=setup)
    with pytest.warns(UserWarning, match="lacks finished points: .* differs in size"):
        add(ours, 2).close()
    assert counts(path) == [1]


def test_a_write_that_is_cut_short_anywhere_loses_no_earlier_point(path):
    file = add(Checkpoint(path, "sweep", SETUP), 1, 2)
    header = path.read_bytes()[:40]  # It is the last to change.
    end = int.from_bytes(header[-8:], "little")
    add(file, 3)
    whole = path.read_bytes()
    for length in (end, end + 5, end + 12, end + 999, len(whole) - 1):
        path.write_bytes(header + whole[40:length])
        assert counts(path)[:2] == [1, 2]
        add(Checkpoint(path, "sweep", SETUP), 4).close()
        assert {1, 2, 4} <= set(counts(path))

    path.write_bytes(whole[:99] + bytes(8) + whole[107:])
    with pytest.raises(gx.Error, match=r"damaged.*record 1"):
        Checkpoint(path, "sweep", SETUP)


def test_a_point_costs_the_same_however_many_there_are(path, monkeypatch):
    file, grown = add(Checkpoint(path, "sweep", SETUP), 10), []
    for name in ("replacing", "records"):  # Nothing rewrites the file, or reads it.
        monkeypatch.delattr(journal, name)
    monkeypatch.delattr(storage, "replacing")
    for count in range(11, 40):
        before = path.stat().st_size
        add(file, count)
        grown.append(path.stat().st_size - before)
    assert max(grown) < 1.01 * min(grown) and not file.unsaved


def test_searches_store_only_what_changed_and_keep_each_others_candidates(path):
    (run,) = storage.read(FIXTURES / "version1-search.gpuexp")
    setup = run.meta.tuning.setup | {"options": {}}

    def save(file, values, is_done=False):
        """The latest candidate is the best."""
        found = [Candidate({"packed": each}, "timed", figures={"speedup": 1}) for each in values]
        found[-1] = replace(found[-1], status="best")
        tuning = replace(run.meta.tuning, candidates=found, setup=setup)
        meta = replace(run.meta, tuning=tuning)
        file.add_search(replace(run, meta=meta), is_done=is_done)
        file.save(stacklevel=1)
        return path.stat().st_size

    ours, theirs = (Checkpoint(path, "search", setup) for _ in range(2))
    sizes = [save(ours, range(count)) for count in (1, 2, 3, 200, 201)]
    assert sizes[4] - sizes[3] < 1.01 * (sizes[2] - sizes[1])
    table = gx.Results.load(path).candidates
    assert list(table["packed"]) == list(range(201))
    assert list(table["status"]) == ["timed"] * 200 + ["best"]

    save(theirs, [900], is_done=True)
    theirs.close()
    save(ours, range(202))
    ours.close()
    tried, _ = Checkpoint(path, "search", setup).candidates_for(run)
    assert sorted(each.values["packed"] for each in tried) == [*range(202), 900]


@pytest.mark.filterwarnings("ignore")
def test_checkpoints_of_the_first_release_open_whole_and_lose_nothing(path, monkeypatch):
    shutil.copy(FIXTURES / "version1-sweep.gpuexp", path)
    old = gx.Results.load(path)
    assert old.frames.groupby("count")["triangles"].max().to_dict() == {1: 12, 2: 24}
    assert old.images["a"].shape == (8, 16, 4)
    environment = comparison.provenance.environment
    machine = {name: old.meta[name] for name in ("adapter", "driver")}
    monkeypatch.setattr(comparison.provenance, "environment", lambda *_: environment() | machine)
    gx.sweep(boxes, {"a": []}, over={"count": [3]}, size=(16, 8), trials=2, checkpoint=path)
    for count in (1, 2):
        kept, was = (each.select(count=count) for each in (gx.Results.load(path), old))
        pd.testing.assert_frame_equal(kept.passes, was.passes)
        assert kept.meta == was.meta
    assert counts(path) == [1, 2, 3]

    shutil.copy(FIXTURES / "version1-search.gpuexp", path)
    tried = gx.Results.load(path).meta["tuning"]["candidates"]
    unlisted = [each for each in tried if not each["values"]["packed"]]
    assert len(tried) == 2 and len(unlisted) == 1
    options = {"over": {"packed": [True]}, "size": (16, 8), "trials": 2, "checkpoint": path}
    with pytest.warns(UserWarning, match="1 of the checkpoint's candidates are out of date"):
        gx.tune(boxes(1), gx.UniformDedup, **options)
    assert gx.Results.load(path).meta["tuning"]["outdated"] == unlisted


@pytest.mark.parametrize("action", ["save", "export", "sweep", "tune"])
def test_a_folder_that_refuses_files_is_an_error_at_once(path, monkeypatch, action):
    """On Windows such a folder passes for writable, and tempfile tries name after name."""
    tries = []

    def refuse(name, *_, **__):
        tries.append(name)
        assert len(tries) < 3
        raise PermissionError(13, "Access is denied")

    calls = {
        "save": lambda: gx.Results([RUN]).save(path),
        "export": lambda: gx.Results([RUN]).export(path.with_suffix(".csv")),
        "sweep": lambda: gx.sweep(boxes, {"a": []}, over={"count": [1]}, checkpoint=path),
        "tune": lambda: gx.tune(boxes, gx.UniformDedup, over={"packed": [True]}, checkpoint=path),
    }
    with monkeypatch.context() as patch, pytest.raises(gx.Error, match=r"cannot write .*denied"):
        patch.setattr("tempfile._os", SimpleNamespace(**vars(os) | {"name": "nt", "open": refuse}))
        patch.setattr(os, "open", refuse)
        calls[action]()


def test_the_lock_admits_one_at_a_time_and_leaves_no_file(path):
    def count(_):
        with files.locked(path):
            before = int(path.read_text())
            time.sleep(0.001)
            path.write_text(str(before + 1))

    path.write_text("0")
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(count, range(120)))
    assert path.read_text() == "120" and list(path.parent.iterdir()) == [path]
