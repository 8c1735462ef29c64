"""The passes of a program: their names, and their times."""

import time as clock

import numpy as np
import pytest

import gpuexp as gx
from gpuexp._capture.hooks import Layer, intercepts
from gpuexp._capture.program import Program
from tests.capture.kit import QUICK, last_frame, last_passes, profile
from tests.capture.programs import Bare, Boxes

BEGIN, END = "beginning_of_pass_write_index", "end_of_pass_write_index"


@pytest.mark.filterwarnings("ignore:Frame times drifted")
@pytest.mark.parametrize("kind", ["fill", "spin"])
def test_a_planted_ratio_between_two_passes(kind):
    """The least of many times is what each pass takes undisturbed, also on a busy machine."""
    bare = Bare(size=8)
    rounds = {"fill": 8000, "spin": 1500}[kind] * (1 if gx.adapter_info().software else 10)
    make = bare.new_tint if kind == "fill" else bare.new_rounds
    groups = {"light": make(rounds)[1], "heavy": make(2 * rounds)[1]}

    def draw(time):  # It has several submits, and waits for none.
        bare.submit(lambda encoder: bare.fill(encoder, label="first"))
        for label, group in groups.items():
            bare.submit(lambda e: getattr(bare, kind)(e, group, label=label))  # noqa: B023

    least = profile(draw, trials=30).passes.groupby("pass_name").gpu_ms.min()
    assert least["heavy"] / least["light"] == pytest.approx(2, rel=0.1)


def test_python_between_submits_is_cpu_time_and_not_gpu_time():
    bare = Bare()

    def draw(time):
        bare.submit(bare.fill)
        clock.sleep(0.01)
        bare.submit(bare.fill)

    results = profile(draw)
    frame, passes = last_frame(results), last_passes(results)
    assert frame.wall_ms >= frame.cpu_ms >= 10
    assert frame.gpu_ms == pytest.approx(passes.gpu_ms.sum())
    assert frame.gpu_ms <= frame.wall_ms - 9


def test_a_program_with_its_own_timestamps_keeps_them():
    bare, own = Bare(), []
    queries = bare.device.create_query_set(type="timestamp", count=2)
    resolved = bare.device.create_buffer(size=16, usage="QUERY_RESOLVE|COPY_SRC")
    group = bare.new_rounds(3000)[1]

    def encode(encoder):
        bare.spin(
            encoder, group, label="own", timestamp_writes={"query_set": queries, BEGIN: 0, END: 1}
        )
        encoder.resolve_query_set(queries, 0, 2, resolved, 0)

    def draw(time):
        bare.submit(encode)
        own.append(np.frombuffer(bare.queue.read_buffer(resolved), np.uint64).tolist())

    results = profile(draw)
    assert all(0 < begin < end for begin, end in own) and len({each[0] for each in own}) == len(own)
    passes = last_passes(results)
    assert list(passes.pass_name) == ["own", "copies"] and passes.gpu_ms.iloc[0] > 0
    assert last_frame(results).dispatches == last_frame(results).compute_passes == 1


def test_commands_submitted_a_frame_after_they_were_recorded():
    bare, pending = Bare(), []

    def draw(time):
        encoder = bare.device.create_command_encoder()
        bare.fill(encoder, label="late")
        pending.append(encoder.finish())
        if len(pending) > 1:
            bare.queue.submit([pending.pop(0)])

    passes = profile(draw).passes
    assert set(passes.pass_name) == {"late"} and passes.gpu_ms.iloc[-1] > 0


def test_names_come_from_the_caller_and_outlast_a_pass_that_is_skipped():
    bare, color = Bare(), {"load_op": "clear", "store_op": "store"}

    def shadows(encoder, time):
        if round(time * 60) % 2 == 0:
            encoder.begin_render_pass(color_attachments=[color | {"view": bare.view}]).end()
        render_pass = encoder.begin_render_pass(color_attachments=[color | {"view": bare.view}])
        render_pass.set_pipeline(bare.pipeline)
        render_pass.set_bind_group(0, bare.group)
        render_pass.draw(3)
        render_pass.end()
        bare.spin(encoder)
        bare.spin(encoder, label="two\nlines")

    results = profile(lambda time: bare.submit(lambda encoder: shadows(encoder, time)))
    by_frame = results.passes.groupby("frame").pass_name.agg(list)
    assert by_frame[0] == ["shadows", "shadows #2", "Bare.spin", "two lines"]
    assert by_frame[1] == by_frame[0][1:]


def test_pygfx_passes_are_named_for_what_they_do_and_the_picture_is_the_same():
    boxes = Boxes(shadows=True)
    plain = boxes.canvas.draw().copy()
    names = ["shadows/sun", "scene/blended", "effects/DDAAPass", "output"]
    for target in (boxes.canvas, boxes.renderer, boxes.render):
        results = profile(target)
        assert list(last_passes(results).pass_name) == names
        assert list(last_passes(results).draws) == [3, 3, 1, 1]
        assert np.array_equal(results.images["baseline"], plain)
    results = profile(lambda time: boxes.canvas.draw())
    assert list(last_passes(results).pass_name) == [*names, "canvas readback"]
    assert np.array_equal(boxes.canvas.draw(), plain)


def test_programs_get_verdicts_causes_and_image_errors():
    smooth, plain = Boxes(), Boxes(pixel_ratio=1, ppaa="none")
    arms = {"smooth": smooth.canvas, "plain": gx.Arm(draw=plain.render, image=plain.renderer)}
    results = gx.compare(None, arms, metric="gpu_ms", trials=6, progress=False)
    for metric in ("gpu_ms", "scene"):
        assert np.isfinite(
            results.summary(metric).loc["plain", ["low", "high"]].astype(float)
        ).all()
    row = results.summary("gpu_ms").loc["plain"]
    assert 0 < row.flip < 0.2 and row.gpu_bytes < results.summary().gpu_bytes["smooth"]
    difference = np.abs(smooth.canvas.draw().astype(int) - plain.canvas.draw())
    assert row.max_error == difference.max()
    assert "effects" not in set(results.passes.query("arm == 'plain'").pass_name.str[:7])


def test_tune_searches_programs_on_a_pass():
    bare = Bare()

    def make(rounds):
        group = bare.new_tint(rounds)[1]
        draw = lambda time: bare.submit(lambda e: bare.fill(e, group, label="fill"))  # noqa: E731
        return gx.Arm(draw=draw, image=bare.image)

    options = {"baseline": make(2000), "metric": "fill", "max_flip": 0.01, "progress": False}
    results = gx.tune(None, make, over={"rounds": [1000, 1]}, trials=6, budget=20, **options)
    assert results.best == {"rounds": 1}


def test_an_error_in_a_canvas_draw_function_is_raised_and_not_timed():
    boxes = Boxes(1, ppaa="none")
    boxes.canvas.request_draw(lambda: 1 / 0)
    for target in (boxes.canvas, lambda time: boxes.canvas.draw()):
        with pytest.raises(ZeroDivisionError):
            profile(target)


def test_mistakes_get_a_clear_error():
    from rendercanvas.offscreen import RenderCanvas

    closed = Boxes(1).canvas
    closed.close()
    for arguments, options, message in [
        ((RenderCanvas(),), {}, "request_draw"),
        ((closed,), {}, "closed"),
        (("app.py",), {}, "target must be"),
        ((lambda: None,), {}, "takes the time"),
        ((abs, [gx.Batching()]), {}, "techniques cannot change"),
        ((abs,), {"size": (64, 64)}, "its own size"),
        ((abs,), {"trails": 3}, "trails"),
        ((abs,), {"metric": "gpu_ms"}, "has no gpu_ms"),
        ((lambda time: profile(abs),), {}, "already being profiled"),
    ]:
        with pytest.raises(gx.Error, match=message):
            gx.profile(*arguments, **QUICK | options)


def test_a_layer_changes_the_frame_that_is_counted_and_is_gone_afterwards():
    class SkipsDraws(Layer):
        @intercepts("render.draw")
        def skip(self, call, render_pass, *args):
            pass

    bare = Bare()
    for layers, draws in (([SkipsDraws()], 0), ([], 1)):
        row, _ = Program(lambda time: bare.submit(bare.fill), layers).time(0)
        assert row["draws"] == draws == bare.image().any()


def test_a_submit_that_waits_for_the_last_is_not_the_cpus_time():
    bare = Bare(size=64)
    _, slow = bare.new_tint(4000)

    def draw(time):
        bare.submit(lambda encoder: bare.fill(encoder, slow))
        bare.submit(bare.fill)

    frames = gx.profile(draw, trials=2, progress=False).frames
    # Only finishing and Python run beside the GPU, and never the whole of its work.
    beside = (frames.cpu_ms + frames.gpu_ms - frames.wall_ms) / frames.gpu_ms
    assert beside.median() < 0.5 and (frames.submit_ms <= frames.cpu_ms).all()
