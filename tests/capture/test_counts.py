"""What is counted of a program, against what its author would count."""

import collections
import gc
import math
import subprocess
import sys
from time import sleep

import numpy as np
import pytest
import wgpu
from wgpu.backends.wgpu_native import _api, extras

import gpuexp as gx
from gpuexp._capture.program import Program
from tests.capture.kit import last_frame, last_passes, notes, profile
from tests.capture.programs import Bare, Boxes, new_device
from tests.support import ROOT


@pytest.fixture(scope="module")
def bare():
    return Bare()


def test_a_pygfx_frame_agrees_with_a_tally_of_its_calls(monkeypatch):
    boxes = Boxes(5, shadows=True)

    def draw(time):
        boxes.meshes[0].local.x += 0.001
        boxes.render()

    frame = last_frame(profile(draw))
    calls, sizes = collections.Counter(), []
    render, queue, encoder = _api.GPURenderPassEncoder, _api.GPUQueue, _api.GPUCommandEncoder
    binds = "set_pipeline", "set_bind_group", "set_vertex_buffer", "set_index_buffer"
    watched = [(render, name) for name in (*binds, "draw", "draw_indexed")]
    for kind, name in (*watched, (queue, "write_buffer"), (encoder, "begin_render_pass")):

        def tallied(*args, name=name, original=getattr(kind, name), **kwargs):  # noqa: B008
            calls[name] += 1
            if name == "write_buffer":
                sizes.append(args[3].nbytes)
            return original(*args, **kwargs)

        monkeypatch.setattr(kind, name, tallied)
    draw(0)
    assert frame.draws == calls["draw"] + calls["draw_indexed"] == 12
    assert frame.binds == sum(calls[name] for name in binds)
    assert frame.render_passes == calls["begin_render_pass"]
    assert (frame.uploads, frame.upload_bytes) == (calls["write_buffer"], sum(sizes))
    assert frame.triangles == 2 * 5 * 12 + 2 * 2  # Boxes and their shadows, and two quads.


def test_topologies_instances_uploads_and_memory(bare):
    strip, lines = bare.new_pipeline("triangle-strip"), bare.new_pipeline("line-list")
    indices = bare.device.create_buffer_with_data(data=np.arange(12, dtype="u4"), usage="INDEX")
    texture = bare.device.create_texture(size=(4, 4, 1), format="rgba8unorm", usage="COPY_DST")
    unused = bare.device.create_buffer(size=1 << 20, usage="STORAGE")
    write, submit = bare.queue.write_buffer, bare.queue.submit  # Looked up only once.

    def draw(time):
        write(bare.tint, 4, np.zeros(4, "f4"), 8)
        padded = np.zeros((4, 8, 4), "u1")
        bare.queue.write_texture({"texture": texture}, padded, {"bytes_per_row": 32}, (4, 4, 1))
        encoder = bare.device.create_command_encoder()
        render_pass = bare.begin(encoder)
        render_pass.draw(vertex_count=7, instance_count=5)
        render_pass.set_index_buffer(indices, "uint32")
        render_pass.draw_indexed(12, 2)
        for pipeline in (strip, lines):
            render_pass.set_pipeline(pipeline)
            render_pass.draw(6)
        render_pass.end()
        submit([encoder.finish()])

    results = profile(draw)
    frame = last_frame(results)
    assert (frame.draws, frame.triangles, frame.binds) == (4, 10 + 8 + 4, 5)
    assert (frame.uploads, frame.uniform_uploads, frame.upload_bytes) == (2, 1, 8 + 64)
    assert frame.gpu_bytes == 32 * 32 * 4 + 16 + 48
    assert (
        results.meta["arms"]["baseline"]["program"]["held_bytes"] >= unused.size + frame.gpu_bytes
    )


def test_bundles_and_indirect_draws(bare):
    device = bare.device
    arguments = np.array([[3, 2, 0, 0], [6, 3, 0, 0], [9, 1, 0, 0]], "u4")
    indirect = device.create_buffer_with_data(data=arguments, usage=wgpu.BufferUsage.INDIRECT)
    count = device.create_buffer_with_data(data=np.array([2], "u4"), usage="INDIRECT")
    recorder = device.create_render_bundle_encoder(color_formats=["rgba8unorm"])
    recorder.set_pipeline(bare.pipeline)
    recorder.set_bind_group(0, bare.group)
    recorder.draw(3, 4)
    recorder.draw_indirect(indirect, 32)
    bundle = recorder.finish()

    def encode(encoder):
        render_pass = bare.begin(encoder)
        render_pass.draw_indirect(indirect, 16)
        extras.multi_draw_indirect(render_pass, indirect, count=3)
        extras.multi_draw_indirect_count(render_pass, indirect, count_buffer=count, max_count=3)
        render_pass.execute_bundles([bundle, bundle])
        render_pass.end()

    frame = last_frame(profile(lambda time: bare.submit(encode)))
    assert (frame.draws, frame.draw_calls, frame.indirect_draws) == (1 + 3 + 2 + 4, 7, 8)
    assert frame.triangles == 6 + 11 + 8 + 2 * (4 + 3)


def test_an_encoder_that_is_never_submitted_is_no_part_of_the_frame(bare):
    def draw(time):
        bare.submit(lambda encoder: bare.fill(encoder, label="first"))
        dropped, finished = (bare.device.create_command_encoder() for _ in range(2))
        bare.fill(dropped)
        bare.spin(finished)
        finished.finish()
        bare.submit(lambda encoder: bare.fill(encoder, label="last"))

    results = profile(draw)
    assert list(last_passes(results).pass_name) == ["first", "last"]
    assert (last_frame(results).draws, last_frame(results).submits) == (2, 2)
    assert last_frame(results).gpu_ms == pytest.approx(last_passes(results).gpu_ms.sum())


def test_two_devices(bare):
    other = Bare(new_device())

    def draw(time):
        bare.submit(lambda encoder: bare.fill(encoder, label="one"))
        other.submit(lambda encoder: other.spin(encoder, label="other"))

    results = profile(draw)
    passes, frame = last_passes(results), last_frame(results)
    assert list(passes.pass_name) == ["one", "other"] and (passes.gpu_ms > 0).all()
    assert frame.gpu_ms == pytest.approx(passes.gpu_ms.sum())
    assert (frame.draws, frame.dispatches) == (1, 1)


def test_5000_passes(bare):
    def draw(time):
        for _ in range(5):
            bare.submit(lambda encoder: [bare.spin(encoder) for _ in range(1000)])

    row, passes = Program(draw).time(0)  # One frame is enough, and a profile draws a dozen.
    assert row["compute_passes"] == row["dispatches"] == len(passes) == 5000
    assert all(each["gpu_ms"] >= 0 for each in passes)
    assert len({each["pass_name"] for each in passes}) == 17


def test_commands_recorded_ahead_of_the_profile_are_a_stated_unknown(bare):
    def recorded():
        bare.fill(encoder := bare.device.create_command_encoder())
        return encoder.finish()

    stock = [recorded() for _ in range(200)]

    def draw(time):
        sleep(0.002)  # or a fast GPU would use up the stock while it warms up
        bare.queue.submit([stock.pop() if stock else recorded()])

    results = profile(draw, budget=0, trials=None)
    assert "recorded outside the profiled frames" in notes(results)
    first = results.frames.iloc[0]
    assert math.isnan(first.gpu_ms) and math.isnan(first.draws)


def test_it_leaves_wgpu_as_it_was_however_a_frame_ends(bare):
    kinds = _api.GPURenderPassEncoder, _api.GPUCommandEncoder, _api.GPUQueue, _api.GPUDevice
    before = [dict(vars(kind)) for kind in kinds]
    for error in (ValueError("mine"), KeyboardInterrupt()):

        def draw(time, error=error):
            bare.begin(bare.device.create_command_encoder())
            raise error

        with pytest.raises(type(error)):
            profile(draw)
        assert [dict(vars(kind)) for kind in kinds] == before
    assert last_frame(profile(lambda time: bare.submit(bare.fill))).gpu_ms > 0


def test_profiles_leave_no_gpu_objects_behind(bare):
    def live():
        profile(lambda time: bare.submit(bare.fill))
        gc.collect()
        return wgpu.diagnostics.object_counts.get_dict()["total"]

    first = live()
    assert live()["count"] <= first["count"]


LATE = """
from wgpu.backends.wgpu_native import _api
kinds = [each for each in vars(_api).values() if isinstance(each, type)]
before = [dict(vars(kind)) for kind in kinds]
import gpuexp as gx
assert [dict(vars(kind)) for kind in kinds] == before, "importing patched wgpu"
from tests.capture.programs import Bare, Boxes
boxes, bare = Boxes(3, ppaa="none"), Bare()
boxes.canvas.draw()
gx.instrument()
once = [dict(vars(kind)) for kind in kinds]
gx.instrument()
assert [dict(vars(kind)) for kind in kinds] == once
for target in (boxes.canvas, lambda time: bare.submit(bare.fill)):
    results = gx.profile(target, budget=0, progress=False)
    frame = results.frames.iloc[-1]
    assert frame.cpu_ms > 0 and frame.gpu_bytes > 0 and results.frames.gpu_ms.isna().all()
    print(frame.draws, frame.triangles, frame.binds > 0, "gx.instrument()" in str(results))
print(results)
"""


def test_a_late_instrument_leaves_cpu_times_counters_and_advice():
    done = subprocess.run([sys.executable, "-c", LATE], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.splitlines()[:2] == ["4 38 True True", "1 nan True True"], done.stderr
    assert "restart the kernel" in " ".join(done.stdout.split())


def test_gpuexps_own_renderer_is_counted_once():
    scene = gx.scenes.city(objects=6)
    with gx.Renderer(scene, size=(32, 18)) as renderer:
        own = renderer.draw(0)
        frame = last_frame(profile(lambda time: renderer.draw(0)))
    for counter in ("draws", "triangles", "binds", "render_passes"):
        assert frame[counter] == own[counter]
