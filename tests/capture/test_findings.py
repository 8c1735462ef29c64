"""Redundant work: what is found, what is not, and how it is shown and kept."""

import inspect
import json

import numpy as np
import pandas as pd
import pytest

import gpuexp as gx
from tests.capture.kit import profile
from tests.capture.programs import Bare, Boxes


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    (index,) = (index for index, line in enumerate(lines) if text in line)
    return f"test_findings.py:{first + index}"


@pytest.fixture(scope="module")
def bare():
    return Bare()


@pytest.fixture(scope="module")
def wasteful(bare):
    texture = bare.device.create_texture(size=(4, 4, 1), format="rgba8unorm", usage="COPY_DST")
    others = [bare.new_tint(0)[1] for _ in range(6)]

    def draw(time):
        for _ in range(2):
            bare.queue.write_buffer(bare.tint, 0, np.zeros(4, "f4"))
        bare.queue.write_texture({"texture": texture}, bytes(64), {"bytes_per_row": 16}, (4, 4, 1))
        bare.device.create_buffer(size=256, usage="VERTEX")
        pipeline = bare.new_pipeline("triangle-list")
        encoder = bare.device.create_command_encoder()
        render_pass = bare.begin(encoder, label="<b>=main</b>")
        for group in others:
            render_pass.set_pipeline(pipeline)
            render_pass.set_bind_group(0, group)
            render_pass.draw(3)
        render_pass.end()
        bare.queue.submit([encoder.finish()])

    return draw, profile(draw)


def test_each_kind_has_its_count_cost_and_line(wasteful):
    draw, results = wasteful
    found = results.findings.set_index(["kind", "what"])
    assert found.pop("cost_ms").gt(0).all()
    assert found.loc["create", "render pipelines"].line.startswith("programs.py:")
    found = found.drop(("create", "render pipelines"))
    assert dict(
        zip(found.index, found[["count", "bytes", "line"]].values.tolist(), strict=True)
    ) == {
        ("upload", "buffers"): [2, 32, line_of(draw, "write_buffer")],
        ("upload", "textures"): [1, 64, line_of(draw, "write_texture")],
        ("create", "buffers"): [1, 256, line_of(draw, "create_buffer")],
        ("bind", "pipelines"): [5, 0, line_of(draw, "set_pipeline")],
        ("draw", "draws"): [5, 0, line_of(draw, "draw(3)")],
    }


def test_work_that_is_needed_is_not_found(bare):
    strip, frames = bare.new_pipeline("triangle-strip"), iter(range(10**9))
    shared, copied = (bare.device.create_buffer(size=16, usage="COPY_DST") for _ in range(2))

    def encode(encoder):
        bare.spin(encoder)
        encoder.clear_buffer(copied)
        render_pass = bare.begin(encoder)
        render_pass.draw(3)
        render_pass.set_scissor_rect(0, 0, 4, 4)
        render_pass.draw(3)
        render_pass.set_pipeline(strip)
        render_pass.draw(3)
        render_pass.end()
        bare.fill(encoder)  # A new pass has to bind again.

    def draw(time):
        write = bare.queue.write_buffer
        write(bare.tint, 0, np.array([next(frames), 0, 0, 0], "f4"))
        write(bare.values, 0, np.zeros(64, "f4"))  # It resets what the kernel wrote.
        write(copied, 0, np.ones(4, "f4"))
        write(shared, 0, np.zeros(4, "f4"))  # These two undo each other.
        write(shared, 4, np.ones(1, "f4"))
        bare.submit(encode)

    results = profile(draw)
    assert results.findings.empty and "No redundant work" in str(results)


def test_a_storage_buffer_that_no_shader_writes_can_be_unchanged(bare):
    def draw(time):
        bare.queue.write_buffer(bare.rounds, 0, np.ones(1, "u4"))
        bare.submit(bare.spin)

    assert profile(draw).findings[["kind", "bytes"]].values.tolist() == [["upload", 4]]


def test_pygfx_draws_and_uploads_are_attributed_to_objects():
    import pygfx

    boxes = Boxes(3, ppaa="none")
    ball = pygfx.Mesh(pygfx.sphere_geometry(1, 8, 4), boxes.meshes[0].material, name="ball")
    boxes.scene.add(ball)

    def draw(time):
        ball.geometry.positions.update_full()
        boxes.meshes[1].local.x += 0.001
        boxes.render()

    results = profile(draw)
    objects, nbytes = results.objects.set_index("object"), ball.geometry.positions.nbytes
    assert objects.draws.tolist() == [1, 1, 1, 1]
    assert objects.triangles["Mesh 'ball'"] == len(ball.geometry.indices.data)
    assert objects.unchanged_bytes.to_dict() == {
        **{f"Mesh 'box {index}'": 0 for index in range(3)},
        "Mesh 'ball'": nbytes,
    }
    assert objects.uploads.tolist() == [0, 1, 0, 1]
    finding = results.findings.set_index("objects").loc["Mesh 'ball'"]
    assert (finding.bytes, finding.line) == (nbytes, line_of(draw, "update_full"))


def test_the_answer_comes_first_and_names_the_waste(wasteful):
    draw, results = wasteful
    text, page = str(results), results._repr_html_()
    assert text.startswith("The frame takes ") and "is the baseline" not in text
    assert "<b>=main</b>" in text and "&lt;b&gt;=main" in page and "<b>=main" not in page
    for shown in (text, page):
        assert line_of(draw, "write_buffer") in shown and "5 draws that could join" in shown


def test_findings_are_saved_loaded_and_exported(wasteful, tmp_path):
    _, results = wasteful
    results.save(tmp_path / "run.gpuexp")
    loaded = gx.Results.load(tmp_path / "run.gpuexp")
    pd.testing.assert_frame_equal(loaded.findings, results.findings)
    assert str(loaded) == str(results) and loaded.objects.empty
    loaded.export(tmp_path / "findings.csv", "findings")
    assert list(pd.read_csv(tmp_path / "findings.csv").line) == list(results.findings.line)
    loaded.export(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert "<b>=main</b>" in {each["name"] for each in events}


def test_a_scene_and_kernels_show_where_their_time_goes():
    scene = gx.scenes.city(objects=6)
    results = profile(scene, techniques=[gx.Batching()], size=(32, 18))
    costliest = results.passes.groupby("pass_name").gpu_ms.median().idxmax()
    assert str(results).startswith("The frame takes") and costliest in str(results)
    assert results.meta["arms"]["baseline"]["techniques"][0]["name"] == "Batching"
    assert results.findings.empty and "edundant" not in str(results)

    kernel = "@group(0) @binding(0) var<storage, read_write> x: array<f32>;"
    kernel += "@compute @workgroup_size(4) fn main() { x[0] = 1.0; }"
    arrays = gx.Arrays(x=np.zeros(4, "f4"))
    text = str(profile(arrays, techniques=[gx.Compute("fill", kernel, threads=4)]))
    assert text.startswith("The kernels take") and "fill" in text
