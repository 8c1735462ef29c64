"""ShadowCache gives the baseline's maps, bit for bit, whatever moves, and draws only that."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pygfx as gfx
import pylinalg as la
import pytest

import gpuexp as gx
from gpuexp._engine.gpu.commands import Submission
from tests import stage

SIZE = (32, 24)
CACHE = gx.ShadowCache()
PAINT = gfx.MeshStandardMaterial()


class Yard:
    """Casters of every kind, under a sun and two spot lights that each see one end of the yard."""

    def __init__(self, **options):
        self.left, self.right = (
            stage.box(PAINT, (-4, 0, 0)),
            stage.ball(PAINT, (4, 0, 0), scale=0.6),
        )
        bar, self.bone = stage.bending_bar(PAINT, (0, 0, -2))
        self.morphing = stage.morphing_ball(PAINT, (1, 0, 2))
        places = np.random.default_rng(0).uniform(-1.5, 1.5, (900, 3))
        self.matrices = np.array([la.mat_compose(at, (0, 0, 0, 1), (0.1,) * 3) for at in places])
        self.crowd = gx.Instances(gfx.box_geometry(), PAINT, self.matrices, cast_shadow=True)
        self.few = stage.instances(PAINT, [(-2, 0, 3), (-2, 1, 2), (-2, 0, 1)])
        leaf = gfx.MeshStandardMaterial(map=stage.noise(1, opaque=False), alpha_test=0.5)
        self.leaf = stage.sheet(leaf, (2, 2, 0), turn=(-1.5, 0, 0), scale=2)
        self.ghost = stage.box(PAINT, (0, 1, 1))
        self.ghost.cast_shadow = False
        self.sun, spots = stage.sun(shadow=True), []
        for x in (-4, 4):
            spots.append(gfx.SpotLight(cast_shadow=True, angle=0.3, distance=9))
            spots[-1].local.position, spots[-1].target.local.position = (x, 4, 0), (x, 0, 0)
        things = self.left, self.right, bar, self.morphing, self.crowd, self.few, self.leaf
        self.scene = stage.staged(
            stage.floor(), self.ghost, *things, lights=[self.sun, *spots], shadow_size=96, **options
        )

    def changes(self):
        """Yields after each."""
        yield
        yield
        for _ in range(2):
            self.left.local.z += 0.3
            yield
        self.left.local.x = 4  # out of one spot light, and into the other
        yield
        for rows in (slice(10, 14), slice(0, None, 3)):  # the second has too many runs to draw each
            self.matrices[rows, 1, 3] += 0.2
            self.crowd.write(rows, self.matrices[rows])
            yield
        self.few.set_matrix_at(1, la.mat_from_translation((2, 0, 3)))
        self.leaf.local.x -= 0.4
        yield
        self.bone.local.euler_z = -0.5
        yield
        self.morphing.morph_target_influences = [0.1, 1]
        yield
        self.right.local.scale = 0
        yield
        self.sun.local.x, self.scene.camera.local.x = -3, 2
        yield
        self.scene.update()
        self.right.local.scale = 1
        yield
        self.leaf.material.alpha_test = 0.8
        self.scene.update()
        yield


def assert_same_maps(plain, cached):
    for renderer in (plain, cached):
        renderer.draw()
    maps = plain.read("shadow_maps")
    assert maps[0].any() and np.array_equal(cached.read("shadow_maps"), maps)
    assert np.array_equal(cached.image(), plain.image())
    return maps


@pytest.mark.parametrize(
    ("others", "options"),
    [
        ([], {}),
        ([gx.Batching(), gx.Bundles()], {}),
        ([gx.Culling()], {"cascades": 3}),
        ([gx.Lod(3), gx.Batching()], {}),
    ],
    ids=["alone", "bundles", "culled cascades", "levels"],
)
def test_every_change_gives_the_same_maps(others, options):
    yard, seen = Yard(**options), set()
    plain = gx.Renderer(yard.scene, others, size=SIZE)
    cached = gx.Renderer(yard.scene, [*others[:1], CACHE, *others[1:]], size=SIZE)
    with plain, cached:
        for _ in yard.changes():
            seen.add(assert_same_maps(plain, cached).tobytes())
    assert len(seen) == 13


def work(renderer):
    """The draws of the still casters, of the copies, and of the moving casters."""
    row = renderer.draw()
    draws = {each["pass_name"]: each["draws"] for each in renderer.passes}
    assert not gx.adapter_info().timestamps or all(each["gpu_ms"] >= 0 for each in renderer.passes)
    return [draws[name] for name in ("shadows/still", "shadows/copy", "shadows")], row["triangles"]


@pytest.mark.parametrize("others", [[], [gx.Culling()]], ids=repr)
def test_a_step_that_is_skipped_takes_no_time_and_is_timed_when_it_runs_again(others):
    yard = Yard()

    def times():
        row, passes = renderer.draw(), pd.DataFrame(renderer.passes)
        ends = passes.start_ms + passes.gpu_ms
        assert passes.start_ms.is_monotonic_increasing and passes.start_ms[0] == 0
        assert row["gpu_ms"] == pytest.approx(ends.max(skipna=False))
        return passes.groupby("pass_name").gpu_ms.sum().filter(like="shadows")

    with gx.Renderer(yard.scene, [CACHE, *others], size=SIZE) as renderer:
        first = times()
        assert first["shadows/still"] > 0 and first["shadows"] == 0  # Nothing moves yet.
        idle = times()
        assert len(idle) >= 3 and (idle == 0).all()
        yard.left.local.y += 0.01
        assert (times() > 0).all()


def test_only_what_moved_is_drawn_again():
    yard = Yard()
    with gx.Renderer(yard.scene, [CACHE], size=SIZE) as renderer:
        (still, copies, moving), _ = work(renderer)
        assert still > 8 and (copies, moving) == (3, 0)
        yard.ghost.local.x += 0.01
        draws, of_the_camera = work(renderer)
        assert draws == [0, 0, 0]

        def step():
            yard.left.local.y += 0.01
            yard.matrices[5, 0, 3] += 0.01
            yard.crowd.write(5, yard.matrices[5])
            return work(renderer)

        assert step()[0][0] > 0  # The still casters are drawn once without these two.
        # The right spot light's map is left alone. The box is in both others, the instance in one.
        draws, triangles = step()
        assert draws == [0, 2, 3]
        copied_runs = (triangles - of_the_camera - 3 * 12) / 2
        assert 2 <= copied_runs < 80  # of 128 for the two maps whole
        assert work(renderer) == ([0, 0, 0], of_the_camera)


def test_casters_that_roam_leave_no_trail():
    """Around a point light too, and through its place, at a size that no tile divides."""
    rng, lamp = np.random.default_rng(0), gfx.PointLight(cast_shadow=True, distance=9)
    boxes = [stage.box(PAINT, scale=size) for size in (0.05, 0.2, 0.3, 1)]
    lights = stage.sun(shadow=True), lamp
    scene = stage.staged(stage.floor(), *boxes, lights=lights, shadow_size=101)
    with gx.Renderer(scene, size=SIZE) as plain, gx.Renderer(scene, [CACHE], size=SIZE) as cached:
        for step in range(24):
            for box in boxes[: 1 + step % 4]:
                box.local.position, box.local.euler = rng.normal(0, 0.3 + step / 8, (2, 3))
            assert_same_maps(plain, cached)


def test_casters_that_come_to_rest_join_the_still_ones():
    yard = Yard()
    with (
        gx.Renderer(yard.scene, size=SIZE) as plain,
        gx.Renderer(yard.scene, [CACHE], size=SIZE) as cached,
    ):
        cached.draw()
        yard.right.local.y, yard.bone.local.euler_z = 0.5, -0.4
        for _ in range(62):
            yard.left.local.y += 0.01
            draws = work(cached)[0]
        assert draws == [0, 2, 2]
        yard.sun.local.x = 1
        assert_same_maps(plain, cached)


def test_a_frame_that_is_interrupted_leaves_nothing_stale(monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    yard = Yard()
    with (
        gx.Renderer(yard.scene, size=SIZE) as plain,
        gx.Renderer(yard.scene, [CACHE], size=SIZE) as cached,
    ):
        cached.draw()
        yard.left.local.z = 0.5
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Submission, "submit", interrupt)
            cached.draw()
        assert_same_maps(plain, cached)


@dataclass
class Changed:
    change: object

    def apply(self, frame):
        return self.change(frame)


def test_it_follows_a_later_choice_of_casters():
    yard = Yard()
    fewer = Changed(
        lambda frame: frame.with_draws("shadows", frame.draws("shadows").query("x > 0.5"))
    )
    with (
        gx.Renderer(yard.scene, [fewer], size=SIZE) as plain,
        gx.Renderer(yard.scene, [CACHE, fewer], size=SIZE) as cached,
    ):
        for _ in range(3):
            assert_same_maps(plain, cached)
            yard.left.local.z = yard.right.local.z = yard.left.local.z + 0.3


@pytest.mark.parametrize("others", [[], [gx.Culling()]])
def test_a_depth_pass_of_your_own(others):
    yard = Yard()
    own = gx.Raster("own", meshes="gbuffer", depth=gx.Texture("own_depth", format="depth32float"))
    with gx.Renderer(
        yard.scene, [own, *others, Changed(lambda frame: frame.with_depth_cache("own"))], size=SIZE
    ) as renderer:
        for step in range(4):
            yard.ghost.local.x, yard.scene.camera.local.x = 0.3 * step, step // 3
            renderer.draw()
            assert np.array_equal(renderer.read("own_depth"), renderer.read("depth"))
        assert not renderer.frame.notes


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda frame: frame.with_depth_cache("gbuffer"), "does not draw depth alone"),
        (lambda frame: CACHE.apply(frame).with_depth("shadows", test="always"), "depth test"),
        (lambda frame: CACHE.apply(frame.remove("shadows")), "no light casts shadows"),
        (
            lambda frame: (
                frame.add(gx.Raster("pre", meshes="gbuffer", depth="depth"), before="gbuffer")
                .with_depth("gbuffer", test="equal")
                .with_depth_cache("pre")
            ),
            "'gbuffer' writes 'depth' too",
        ),
    ],
)
def test_what_cannot_be_cached_is_noted(change, why):
    scene = stage.staged(stage.box(PAINT), lights=[stage.sun(shadow=True)])
    assert why in gx.Renderer(scene, [Changed(change)], size=SIZE).frame.notes[0]


def test_a_change_of_the_levels_error_draws_the_maps_again():
    scene = Yard().scene
    with (
        gx.Renderer(scene, size=(32, 24)) as plain,
        gx.Renderer(scene, size=(32, 24)) as cached,
    ):
        for pixels in (16, 0):
            plain.techniques, cached.techniques = [gx.Lod(pixels)], [gx.Lod(pixels), CACHE]
            for each in (plain, cached) * 2:
                each.draw()
            assert_same_maps(plain, cached)
            assert work(cached)[0] == [0, 0, 0]


@pytest.mark.parametrize("source", ["read_time()", "flag[0]"])
def test_a_selection_that_follows_time_or_another_pass_is_not_frozen(source):
    flag = "@group(0) @binding(0) var<storage, read_write> flag: array<f32>;"
    setting = flag + "@compute @workgroup_size(1) fn main() { flag[0] = read_time(); }"
    choosing = f"fn choose(candidate: Candidate) -> i32 {{ return -i32({source}); }}"

    class Vanishing:
        def apply(self, frame):
            bind = {"flag": gx.Buffer("flag", dtype="f4", count=1)}
            frame = frame.add(gx.Compute("set", setting, bind=bind, threads=1), before="shadows")
            reading = flag.replace(", read_write", "") * (source in "flag[0]")
            return frame.with_selection(reading + choosing, passes="shadows")

    scene = stage.staged(stage.box(PAINT), lights=[stage.sun(shadow=True)])
    with gx.Renderer(scene, [Vanishing(), CACHE], size=(32, 24)) as renderer:
        for time in (0, 1, 0):
            renderer.draw(time)
            assert renderer.read("shadow_maps").any() == (time == 0)
