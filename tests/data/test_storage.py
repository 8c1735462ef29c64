import io
import json
import os
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import gpuexp as gx
from gpuexp._data import storage
from tests.fixtures.synthetic import AWKWARD, make_results, make_sweep
from tests.support import ROOT

# Written once, and never again: every later gpuexp must read it.
VERSION_1 = ROOT / "tests" / "fixtures" / "version1.gpuexp"


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "run.gpuexp"
    make_results({"a": 2, "b": 1}, trials=3, size=(24, 16)).save(path)
    return path


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    meta = json.loads(members["meta.json"])
    change(members, meta)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (members | {"meta.json": json.dumps(meta)}).items():
            archive.writestr(name, content)


@pytest.mark.parametrize("sweep", [False, True])
def test_what_is_saved_comes_back(tmp_path, sweep):
    names = dict.fromkeys([*AWKWARD, "../up", "日本"], 1)
    results = make_sweep() if sweep else make_results(names, blocks={"=1+1": 2})
    results.save(tmp_path / "new folder" / "é.gpuexp")
    loaded = gx.Results.load(tmp_path / "new folder" / "é.gpuexp")
    for table in ("frames", "passes", "batches"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(results, table))
    pd.testing.assert_frame_equal(loaded.summary(), results.summary())
    assert loaded.meta == results.meta
    np.testing.assert_equal(loaded.images, results.images)


def test_version_1_is_still_read():
    results = gx.Results.load(VERSION_1)
    assert results.meta["adapter"].startswith("llvmpipe") and results.meta["software"]
    assert results.meta["arms"]["coarse"]["techniques"][0]["settings"]["rate"] == "4x4"
    row = results.select(objects=40).summary("gbuffer").loc["batched"]
    assert (row["median_ms"], row["trials"]) == (pytest.approx(2.3506, abs=1e-4), 3)
    assert "emulated" in repr(results) and len(results.batches) == 6
    assert results.images["coarse"].shape == (27, 48, 4)
    assert results.plot("images", crop="auto").axes[0].images[0].get_array().shape == (27, 48, 3)


def test_other_programs_can_read_it(saved):
    with zipfile.ZipFile(saved) as archive:
        meta = json.loads(archive.read("meta.json"))
        frames = pd.read_parquet(io.BytesIO(archive.read("runs/0/frames.parquet")))
        image = Image.open(archive.open(meta["runs"][0]["pictures"]["images"]["b"]))
        assert {Path(name).suffix for name in archive.namelist()} == {".json", ".parquet", ".png"}
    assert (meta["format_version"], len(frames), image.size) == (2, 18, (24, 16))


def test_small_pictures_change_no_figure(tmp_path):
    results = make_results({"a": 2, "b": 1}, blocks={"b": 2}, size=(200, 120))
    for width, shapes in ((50, [(30, 50, 4)] * 2), (0, [])):
        results.save(tmp_path / "small.gpuexp", image_width=width)
        small = gx.Results.load(tmp_path / "small.gpuexp")
        assert [image.shape for image in small.images.values()] == shapes
        pd.testing.assert_frame_equal(small.summary(), results.summary())


def test_a_killed_save_leaves_the_old_file_whole(saved):
    before = saved.read_bytes()
    script = (
        "import os, sys; from gpuexp._data import storage\n"
        "runs = storage.read(sys.argv[1]) * 20\n"
        "storage._write_pictures = lambda archive, _: (archive.fp.flush(), os._exit(9))\n"
        "storage.write(sys.argv[1], runs)"
    )
    assert subprocess.run([sys.executable, "-c", script, saved], check=False).returncode == 9
    assert saved.read_bytes() == before
    assert [path.stat().st_size > 0 for path in saved.parent.glob("*.part")] == [True]


def test_a_full_disk_leaves_the_old_file_and_nothing_else(saved, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(gx.Error, match=r"run\.gpuexp: No space left"):
        make_results({"other": 1}).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda _, meta: meta.update(format_version=3), "version 3.*upgrade gpuexp"),
        (lambda _, meta: meta.update(runs=[]), "holds no run"),
        (lambda _, meta: meta["runs"][0].update(picture_signature={"times": 3}), "signature"),
        (lambda _, meta: meta["runs"][0].pop("adapter"), "missing required field `adapter`"),
        (lambda _, meta: meta["runs"][0].update(margin="1%"), "got `str`.*margin"),
        (lambda _, meta: meta["runs"][0].update(warnings=[1]), "got `int`.*warnings"),
        (lambda _, meta: meta["runs"][0]["arms"].pop("b"), "not those of its arms"),
        (lambda members, _: members.pop("runs/0/passes.parquet"), "lacks 'runs/0/passes"),
        (lambda members, _: members.update({"runs/0/frames.parquet": b"x"}), "damaged"),
    ],
)
def test_a_wrong_file_says_what_is_wrong(saved, change, message):
    rewrite(saved, change)
    with pytest.raises(gx.Error, match=rf"run\.gpuexp.*{message}"):
        gx.Results.load(saved)


def test_damage_is_refused_or_harmless(saved):
    whole, frames, dice = saved.read_bytes(), gx.Results.load(saved).frames, random.Random(0)
    refused = 0
    for attempt in range(30):
        at = dice.randrange(len(whole)) * bool(attempt)
        flipped = whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]
        saved.write_bytes(flipped if attempt % 3 else whole[:at])
        try:
            pd.testing.assert_frame_equal(gx.Results.load(saved).frames, frames)
        except gx.Error as error:
            assert "run.gpuexp is damaged" in str(error)
            refused += 1
    assert refused > 20


@pytest.mark.parametrize("bomb", ["member", "table", "picture"])
def test_an_oversize_file_is_refused(saved, monkeypatch, bomb):
    def inflate(members, meta):
        if bomb == "member":
            meta["padding"] = " " * 2_000_000
        elif bomb == "table":
            members["runs/0/frames.parquet"] = pd.DataFrame({"a": np.zeros(10**6)}).to_parquet()
        else:
            Image.new("1", (1000, 1000)).save(buffer := io.BytesIO(), "PNG")
            members[meta["runs"][0]["pictures"]["images"]["a"]] = buffer.getvalue()

    monkeypatch.setattr(storage, "MAX_UNPACKED_BYTES", 1_000_000)
    gx.Results.load(saved)
    rewrite(saved, inflate)
    assert saved.stat().st_size < 100_000
    with pytest.raises(gx.Error, match="unpacks to more than the limit"):
        gx.Results.load(saved)


def test_paths_that_cannot_work(tmp_path, saved):
    results = gx.Results.load(saved)
    for action, message in [
        (lambda: gx.Results.load(tmp_path / "absent.gpuexp"), "cannot read .*absent"),
        (lambda: gx.Results.load([]), "no path"),
        (lambda: gx.Results.load(3), "path must be"),
        (lambda: results.save(tmp_path), "it is a folder"),
        (lambda: results.save(saved / "below.gpuexp"), "cannot write"),
    ]:
        with pytest.raises(gx.Error, match=message):
            action()
