"""`Frame.with_deferred_materials`, with a user's kernels."""

import numpy as np
import pytest

import gpuexp as gx
from tests.techniques.visibility.rig import SIZE, Edit, drawn, zoo

pytestmark = pytest.mark.filterwarnings("ignore:.*scene.notes")

RED = """@compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
    var surface: Surface;
    surface.normal = vec3f(0.0, 1.0, 0.0);
    surface.emissive = vec3f(1.0, 0.0, 0.0);
    if bin_at(id.xy) == NO_BIN { write_background(id.xy); }
    else { write_surface(id.xy, surface, vec2f()); }
}"""
COUNT = """@group(0) @binding(0) var<storage, read_write> counts: array<atomic<u32>>;
@compute @workgroup_size(1) fn main() { atomicAdd(&counts[current_bin], 1u); }"""


def deferring(kernels):
    return [Edit(lambda frame: frame.with_deferred_materials(kernels))]


def red():
    return gx.Compute("gbuffer/red", RED, threads=SIZE)


def test_a_kernel_can_write_any_surface():
    found = drawn(zoo(), deferring(lambda bins: [red()]), ["depth", "emissive"])
    assert np.array_equal(found["emissive"][..., 0] == 1, found["depth"] > 0)
    assert sum(task.name == "gbuffer/red" for task in found["frame"].tasks) == 1


def test_a_kernel_that_asks_for_its_bin_runs_for_each_with_its_own_groups():
    def kernels(bins):
        groups = gx.Buffer("groups", np.uint32([[bin + 1, 2, 1] for bin in range(bins)]))
        bind = {"counts": gx.Buffer("counts", count=bins)}
        return [red(), gx.Compute("gbuffer/count", COUNT, bind=bind, groups=groups)]

    counts = drawn(zoo(), deferring(kernels), ["counts"])["counts"]
    assert len(counts) > 3 and counts.tolist() == [2 * (bin + 1) for bin in range(len(counts))]


def counting(groups):
    bind = {"counts": gx.Buffer("counts", count=64)}
    return gx.Compute("gbuffer/count", COUNT, bind=bind, groups=groups)


@pytest.mark.parametrize(
    ("kernels", "message"),
    [
        ([], "must be a function from the number of bins"),
        (lambda bins: red(), "must give a list of gx.Compute"),
        (lambda bins: [gx.Compute("red", RED, threads=1)], "named 'gbuffer/...'"),
        (lambda bins: [], "none of the kernels for 'gbuffer' calls write_surface"),
        (lambda bins: [counting(1)], "calls write_surface"),
        (lambda bins: [red(), counting(gx.Buffer("few", count=3))], "three counts for each"),
        (lambda bins: [gx.Compute("gbuffer/red", RED)], "give threads= or groups="),
    ],
)
def test_mistakes(kernels, message):
    with pytest.raises(gx.Error, match=message):
        drawn(zoo(), deferring(kernels))


def test_a_kernel_cannot_read_the_surfaces_that_it_writes():
    wgsl = RED.replace("vec3f(0.0, 1.0, 0.0)", "read_normal(vec2f(0.5))")
    with pytest.raises(gx.Error, match="reads the G-buffer that it writes"):
        drawn(zoo(), deferring(lambda bins: [gx.Compute("gbuffer/red", wgsl, threads=SIZE)]))
