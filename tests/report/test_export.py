import base64
import io
import itertools
import json
import os
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd
import pytest
from PIL import Image

import gpuexp as gx
from tests.fixtures.synthetic import AWKWARD, EMULATED, make_results, make_run

SCRIPT = '"></title><script>alert(1)</script>'


@pytest.fixture(scope="module")
def results():
    costs = dict(zip(AWKWARD, [4, 3, 2, 5], strict=True))
    return make_results(costs, blocks={"=1+1": 2}, trials=3, scene=SCRIPT, software=True)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_pictures_by_extension(results, tmp_path):
    for name in ("a.PNG", "a.svg", "a.pdf"):
        results.export(tmp_path / name, "speedup", metric="gbuffer")
    assert Image.open(tmp_path / "a.PNG").width > 1500
    assert ElementTree.parse(tmp_path / "a.svg").getroot().tag.endswith("svg")
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


def test_the_report_stands_alone_and_names_stay_text(results, tmp_path):
    results.export(tmp_path / "report.html")
    report = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    for page in (report, Page(results._repr_html_())):
        assert not {"b", "i", "script", "link", "a"} & {tag for tag, _ in page.tags}
        assert all(words in page.text for words in (*AWKWARD, SCRIPT, EMULATED, "Software adapter"))
    assert "<i>brick</i>" in report.text
    sources = [attributes["src"] for _, attributes in report.tags if "src" in attributes]
    assert [attributes["alt"].split()[1] for tag, attributes in report.tags if tag == "img"] == [
        *("waterfall", "passes", "distribution", "timeline", "counters"),
        *("tradeoff", "images", "close-up"),
    ]
    for source in sources:
        Image.open(io.BytesIO(base64.b64decode(source.removeprefix("data:image/png;base64,"))))


@pytest.mark.parametrize("kind", ["summary", "frames", "passes", "batches"])
def test_csv_holds_no_formula_and_keeps_the_caveats(results, tmp_path, kind):
    results.export(tmp_path / "table.csv", kind)
    table = pd.read_csv(tmp_path / "table.csv")
    original = results.summary().reset_index() if kind == "summary" else getattr(results, kind)
    assert list(table["arm"]) == [name.replace("=", "'=") for name in original["arm"]]
    numbers = original.select_dtypes("number")
    pd.testing.assert_frame_equal(table[numbers.columns], numbers, rtol=1e-12)
    assert set(table.loc[table["arm"] == "'=1+1", "notes"]) == {EMULATED}
    assert table["software"].all()


def test_the_trace_has_cpu_and_gpu_tracks_whose_spans_nest(tmp_path):
    run = make_run({"a": 10, "=b": 5}, trials=2, blocks={"=b": 2})
    run.passes.loc[run.passes["pass_name"] == "gbuffer", "start_ms"] = 0.1  # Overlaps, as on Metal.
    run.passes.loc[0, "gpu_ms"] = float("nan")
    gx.Results([run]).export(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    names = {each.get("tid"): each["args"]["name"] for each in events if each["ph"] == "M"}
    assert EMULATED in names.pop(None)
    assert sorted(names.values()) == ["CPU"] * 2 + ["GPU"] * 4
    spans = pd.DataFrame([each for each in events if each["ph"] == "X"])
    on_gpu = spans["tid"].map(names) == "GPU"
    assert spans.loc[on_gpu, "dur"].sum() / 1000 == pytest.approx(run.passes["gpu_ms"].sum(), 1e-5)
    for _, track in spans.assign(end=spans["ts"] + spans["dur"]).round(3).groupby("tid"):
        for first, second in itertools.combinations(track.itertuples(), 2):
            assert first.end <= second.ts or first.ts <= second.ts <= second.end <= first.end


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.docx", {}, "'.png', '.svg'"),
        ("a.csv", {"kind": "speedup"}, "'summary', 'frames'"),
        ("a.json", {"metric": "cpu_ms"}, "takes no metric"),
        ("a.png", {"dpi": 3}, "takes no dpi"),
    ],
)
def test_a_bad_export_writes_nothing(results, tmp_path, name, options, message):
    with pytest.raises(gx.Error, match=message):
        results.export(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["summary", "frames", "passes", "batches"])
def test_csv_keeps_parameters_named_like_its_columns(tmp_path, kind):
    names = ["metric", "notes", "scene_notes", "software", "run", "arm"]
    point = {name: f"swept {name}" for name in names}
    make_results({"a": 1}, trials=1, blocks={"a": 2}, point=point).export(tmp_path / "a.csv", kind)
    row = pd.read_csv(tmp_path / "a.csv").iloc[0]
    assert set(point.values()) <= set(row)
    assert (row["arm"], row["notes"], row["software"]) == ("a", EMULATED, False)
    assert (row["scene_notes"], row["scene_scene_notes"]) == ("swept scene_notes", "swept notes")
    assert row["metric"] == ("wall_ms" if kind == "summary" else "swept metric")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes and links")
@pytest.mark.parametrize("write", [gx.Results.save, gx.Results.export])
def test_only_files_are_replaced(results, tmp_path, write):
    os.mkfifo(tmp_path / "pipe.csv")
    (tmp_path / "to-pipe.csv").symlink_to("pipe.csv")
    (tmp_path / "loop.csv").symlink_to("loop.csv")
    before = {path.name: path.lstat().st_mode for path in tmp_path.iterdir()}
    for name, message in {
        "pipe.csv": "it is a named pipe",
        "to-pipe.csv": "it is a named pipe",
        "loop.csv": "cannot write .*loop.csv",
        "loop.csv/inside.csv": "cannot write .*inside.csv",
        "\ud800.csv": "path must be a file's name",
        "n" * 300 + ".csv": "cannot write",
    }.items():
        with pytest.raises(gx.Error, match=message):
            write(results, tmp_path / name)
    assert {path.name: path.lstat().st_mode for path in tmp_path.iterdir()} == before

    (link := tmp_path / "link.csv").symlink_to("new folder/real.csv")
    write(results, link)
    assert link.is_symlink() and (tmp_path / "new folder/real.csv").stat().st_size
