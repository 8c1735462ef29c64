"""Files that earlier commits wrote, and one set of today's format, open whole."""

import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest

import gpuexp as gx
from gpuexp._measure import provenance
from tests.fixtures.workloads import boxes
from tests.support import ROOT

STORED = ROOT / "tests" / "fixtures" / "stored"  # Its make.py says where they come from.
FILES = sorted(STORED.glob("*/*.gpuexp"))
CHARTS = {"scene": "images", "sweep": "scaling", "search": "front", "kernels": "bandwidth"}


def name_of(path):
    return f"{path.parent.name}/{path.stem}"


def assert_holds(found, stored):
    """Every stored key has its stored value, whatever has been added."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(found[key], value)
    else:
        assert found == stored


def test_every_kind_is_kept():
    kinds = {*CHARTS, "journal"}
    expected = {f"{folder}/{kind}" for folder in ("03afeb9", "format2") for kind in kinds}
    assert set(map(name_of, FILES)) == expected | {"f806ee3/scene", "f806ee3/sweep"}


@pytest.mark.parametrize("path", FILES, ids=name_of)
def test_it_gives_the_figures_that_its_own_gpuexp_gave(path, tmp_path):
    results = gx.Results.load(path)
    then = pd.read_csv(path.with_suffix(".csv"), index_col="arm")
    # Speed-ups are not stored, and the release already estimated them in another way.
    differing = ["speedup", "low", "high", "verdict"] * (path.parent.name == "f806ee3")
    then = then.astype({"notes": object}).fillna({"notes": ""}).drop(columns=differing)
    pd.testing.assert_frame_equal(results.summary()[then.columns], then, check_dtype=False)

    results.save(tmp_path / "again.gpuexp")
    again = gx.Results.load(tmp_path / "again.gpuexp")
    assert (again.meta, repr(again)) == (results.meta, repr(results))
    np.testing.assert_equal((again.images, again.outputs), (results.images, results.outputs))
    assert set(again.diff(results)["verdict"]) <= {"same", "inconclusive", "unknown"}


@pytest.mark.parametrize("path", [each for each in FILES if each.stem in CHARTS], ids=name_of)
def test_nothing_stored_is_lost(path):
    results = gx.Results.load(path)
    with zipfile.ZipFile(path) as archive:
        for index, stored in enumerate(json.loads(archive.read("meta.json"))["runs"]):
            run = results.select(run=index)
            pictures, outputs = stored.pop("pictures"), stored.pop("outputs", {})
            stored.pop("tables", None)
            assert_holds(run.meta, stored)
            assert run.images.keys() == (pictures["images"] if pictures else {}).keys()
            assert run.outputs.keys() == outputs.keys()
            for name in ("frames", "passes", "batches"):
                table = pd.read_parquet(archive.open(f"runs/{index}/{name}.parquet"))
                found = getattr(run, name)[table.columns]
                pd.testing.assert_frame_equal(found, table, check_dtype=False)


@pytest.mark.parametrize("path", [each for each in FILES if each.stem in CHARTS], ids=name_of)
def test_it_charts_and_exports(path, tmp_path):
    results = gx.Results.load(path)
    axes = results.plot(CHARTS[path.stem]).axes[0]
    assert axes.has_data()
    results.export(tmp_path / "frames.csv", "frames")
    assert len(pd.read_csv(tmp_path / "frames.csv")) == len(results.frames)
    results.export(tmp_path / "trace.json")
    assert json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert "llvmpipe" in results._repr_html_()


@pytest.mark.filterwarnings("ignore")
def test_a_killed_sweep_of_the_release_goes_on_in_the_new_format(tmp_path, monkeypatch):
    path = shutil.copy(STORED / "03afeb9" / "journal.gpuexp", tmp_path)
    old = gx.Results.load(path)
    here = provenance.environment()
    there = {name: old.meta[name] for name in ("adapter", "driver")}
    monkeypatch.setattr(provenance, "environment", lambda *_: here | there)
    arms, options = {"baseline": [], "batched": []}, {"size": (32, 18), "trials": 1}
    gx.sweep(lambda objects: boxes(1), arms, over={"objects": [5]}, checkpoint=path, **options)
    with zipfile.ZipFile(path) as archive:
        assert json.loads(archive.read("meta.json"))["format_version"] == 2
    for objects in (3, 4):
        kept, was = (each.select(objects=objects) for each in (gx.Results.load(path), old))
        assert kept.meta == was.meta
        pd.testing.assert_frame_equal(kept.frames, was.frames)
