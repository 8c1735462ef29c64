"""An edit costs what it changes, as counters show; and the scene's objects stay pygfx's own."""

import threading
import weakref

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from gpuexp._engine.drivers import live
from gpuexp._engine.scene import materials, shapes, transforms
from gpuexp._engine.scene.points_lines import live as live_nodes
from gpuexp._engine.scene.points_lines import pieces
from gpuexp._measure.workers.packing import pack, unpack
from tests.reference import Pygfx
from tests.stage import bending_bar, box, pixel_of, sheet, staged, texture_map
from tests.support import share_differing

SIZE = (32, 24)
QUIET = [gx.UniformDedup()]  # so that only what has changed is uploaded


def flat(color="#fff", **options):
    return gfx.MeshBasicMaterial(color=color, **options)


def counted(monkeypatch, module, name):
    """The results of a function's calls from now on."""
    results, function = [], getattr(module, name)

    def counting(*arguments, **keywords):
        results.append(function(*arguments, **keywords))
        return results[-1]

    monkeypatch.setattr(module, name, counting)
    return results


def settled(scene, techniques=QUIET, frames=3):
    renderer = gx.Renderer(scene, techniques, size=SIZE)
    for time in range(frames):
        renderer.draw(time)
    return renderer


def cost_of(renderer, time):
    frame = renderer.frame
    row = renderer.draw(time)
    assert renderer.frame is frame
    return row


def test_a_range_of_vertices_is_all_that_is_converted_and_uploaded(monkeypatch):
    mesh = gfx.Mesh(gfx.plane_geometry(3, 3, 99, 99), flat())
    positions = mesh.geometry.positions

    def animate(time):
        positions.data[5000:5010, 2] = time / 10
        positions.update_range(5000, 10)

    renderer, packed = (
        settled(staged(mesh, animate=animate)),
        counted(monkeypatch, shapes, "_shape"),
    )
    assert 10 * 12 < cost_of(renderer, 3)["upload_bytes"] < 1000
    assert [len(each.vertices) for each in packed] == [10]


@pytest.mark.parametrize("kind", ["Points", "Line"])
def test_a_growing_trail_uploads_and_draws_only_what_it_has(kind, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_QUADS", 250)  # so that it grows from piece to piece
    turns = np.linspace(0, 30, 2000)
    path = np.stack([turns * np.cos(turns), turns * np.sin(turns), 0 * turns], 1).astype("f4") / 8

    def trail(places):
        material = getattr(gfx, f"{kind}Material")(3, opacity=0.5, depth_write=False)
        return getattr(gfx, kind)(gfx.Geometry(positions=places), material)

    growing = trail(path.copy())
    positions = growing.geometry.positions

    def animate(time):
        count = 100 * int(time) + 100
        positions.data[count - 100 : count] = path[count - 100 : count] + 0.5
        positions.update_range(count - 100, 100)
        positions.draw_range = 0, count

    renderer = settled(staged(growing, animate=animate), frames=5)
    read = counted(monkeypatch, live_nodes, "read_nodes")
    row = cost_of(renderer, 5)
    assert 100 * 12 < row["upload_bytes"] < 110 * 32
    assert [len(each.records) < 110 for each in read] == [True]
    assert row["triangles"] == 2 * (600 - (kind == "Line"))
    assert np.array_equal(renderer.image(), gx.render(staged(trail(path[:600] + 0.5)), size=SIZE))


def test_only_the_marked_rows_of_a_texture_are_uploaded():
    picture = texture_map(np.full((256, 256, 4), 255, "u1"))

    def animate(time):
        picture.texture.data[100:104, :, 0] = time
        picture.texture.update_range((0, 100, 0), (256, 4, 1))

    renderer = settled(staged(sheet(flat(map=picture)), animate=animate))
    assert cost_of(renderer, 3)["upload_bytes"] == 4 * 256 * 4


def test_a_draw_range_of_triangles_is_what_is_counted():
    mesh = gfx.Mesh(gfx.plane_geometry(3, 3, 10, 10), flat())

    def animate(time):
        mesh.geometry.indices.draw_range = 0, 10 * int(time)

    for techniques in ([gx.Bundles()], [gx.Culling(occlusion=False)]):
        renderer = settled(staged(mesh, animate=animate), techniques)
        assert [cost_of(renderer, time)["triangles"] for time in (19, 0, 7)] == [190, 0, 70]


@pytest.mark.parametrize("techniques", [QUIET, [*QUIET, gx.Batching(), gx.Culling()]])
def test_a_highlight_that_wanders_among_many_objects_reads_only_those_it_meets(
    techniques, monkeypatch
):
    geometry = gfx.box_geometry(0.1, 0.1, 0.1)
    crowd = [gfx.Mesh(geometry, flat()) for _ in range(200)]
    crowd[-1].visible = False
    last = [0]

    def animate(time):
        crowd[last[0]].material.color, crowd[last[0] + 100].visible = "#fff", True
        last[0] = int(time)
        crowd[last[0]].material.color, crowd[last[0] + 100].visible = "#f00", False

    renderer = settled(staged(*crowd, animate=animate), techniques, frames=5)
    read = counted(monkeypatch, materials, "_fill_factors")
    row = cost_of(renderer, 50)
    assert len(read) == 2 and 0 < row["upload_bytes"] < 5000
    assert row["triangles"] == 198 * 12


def test_temporal_aa_keeps_its_history_and_what_appears_has_no_motion():
    still, blinking = box(flat(), (-1.5, 0, 0)), box(flat(), (1.5, 0, 0))

    def animate(time):
        still.material.color, blinking.visible = (1, time % 1, 0), round(time * 60) % 2

    scene = staged(still, blinking, animate=animate)
    with gx.Renderer(scene, [gx.TemporalAA()], size=SIZE) as renderer:
        for frame in range(3):
            renderer.draw(frame / 60)
        times, scene.animate = [], lambda time: (times.append(time), animate(time))
        renderer.draw(3 / 60)
        assert times == pytest.approx([2 / 60, 3 / 60])  # A warm-up would go further back.
        assert renderer.image()[pixel_of(scene, (1.5, 0, 0), SIZE)][3] > 0
        assert np.abs(renderer.read("motion")).max() < 1e-3


def test_objects_that_are_made_anew_leave_the_others_their_motion():
    mover, holder = box(flat()), gfx.Group()
    holder.local.x = -2

    def move(time):
        mover.local.x = 6 * time

    def remake(time):
        move(time)
        holder.clear()
        holder.add(box(flat()))

    pictures = []
    for animate in (remake, move):
        scene = staged(mover, holder, animate=animate, motion_blur=1)
        with gx.Renderer(scene, size=SIZE) as renderer:
            renderer.draw(0.1)
            renderer.draw(0.2)
            pictures.append((renderer.image(), renderer.read("motion")))
    assert np.abs(pictures[0][1]).max() > 0
    assert all(map(np.array_equal, *pictures))


def test_lod_draws_a_changing_geometry_whole_until_an_update():
    mesh = gfx.Mesh(gfx.sphere_geometry(0.1, 16, 16), flat())
    scene = staged(mesh)
    with gx.Renderer(scene, [gx.Lod()], size=SIZE) as renderer:
        coarse = renderer.draw()["triangles"]
        mesh.geometry.positions.update_full()
        assert coarse < renderer.draw()["triangles"] == mesh.geometry.indices.nitems
        assert any("vertices change" in note for note in renderer.frame.notes)
        scene.update()
        assert renderer.draw()["triangles"] == coarse


def test_compare_times_the_objects_that_animate_shows():
    mesh = box(flat())
    mesh.visible = False
    scene = staged(mesh, animate=lambda time: setattr(mesh, "visible", time > 1))
    arms = {"plain": [], "batched": [gx.Batching()]}
    results = gx.compare(scene, arms, size=SIZE, times=[2.0], trials=2, progress=False)
    assert set(results.frames.triangles) == {12}


def test_a_live_view_waits_for_the_frame_that_an_edit_calls_for(monkeypatch):
    holder = gfx.Group()

    def animate(time):
        holder.clear()
        holder.add(*(box(flat()) for _ in range(int(time))))

    renderer = live.LiveRenderer(staged(holder, animate=animate), lambda: None)
    renderer.size = SIZE
    monkeypatch.setattr(live, "_PATIENCE_SECONDS", 60)
    renderer.draw(1)
    monkeypatch.setattr(live, "_PATIENCE_SECONDS", 0)
    live._backend.submit(threading.Event().wait, 0.05)  # The build cannot start at once.
    assert [renderer.draw(time)["triangles"] for time in (3, 2)] == [36, 24]


def test_an_edit_that_is_refused_loses_no_other():
    glass, other = gfx.MeshPhysicalMaterial(), flat()
    scene = staged(box(glass, (-2, 0, 0)), box(other))
    glass.roughness, other.color = 0.5, "#fff"
    renderer = settled(scene)
    glass.transmission, other.color = "much", "#00f"
    for _ in range(2):
        with pytest.raises(gx.Error, match="transmission"):
            renderer.draw()
    glass.transmission = 0
    renderer.draw()
    assert renderer.image()[pixel_of(scene, (0, 0, 0), SIZE)].tolist() == [0, 0, 255, 255]


def test_a_write_that_is_not_marked_shows_in_render_and_after_an_update():
    picture = texture_map(np.full((2, 2, 4), 255, "u1"))

    def animate(time):
        picture.texture.data[..., 0] = time

    scene = staged(box(flat(map=picture)), animate=animate)
    middle = pixel_of(scene, (0, 0, 0), SIZE)
    assert [gx.render(scene, size=SIZE, time=red)[middle][0] for red in (0, 200)] == [0, 200]


def test_pygfx_sees_the_same_edits_whichever_draws_first():
    mesh = box(flat(), scale=2)
    rest = mesh.geometry.positions.data.copy()

    def animate(time):
        mesh.material.color = 1, time / 4, 0
        mesh.geometry.positions.data[:] = rest + np.float32([time / 3, 0, 0])
        mesh.geometry.positions.update_full()

    scene = staged(mesh)
    theirs, ours = Pygfx(scene, SIZE), gx.Renderer(scene, size=SIZE)
    for time in range(4):
        animate(time)
        first = theirs.image(0) if time % 2 else None
        ours.draw()
        assert share_differing(ours.image(), theirs.image(0) if first is None else first) < 0.005


def test_what_an_edit_replaces_is_freed():
    cloud = gfx.Points(gfx.Geometry(positions=np.zeros((4, 3), "f4")), gfx.PointsMaterial())
    given = []

    def animate(time):
        cloud.geometry = gfx.Geometry(positions=np.full((4, 3), time / 9, "f4"))
        given.append(weakref.ref(cloud.geometry.positions.data))

    renderer = settled(staged(cloud, animate=animate), frames=6)
    assert cost_of(renderer, 6)["triangles"] == 8
    assert [each() is None for each in given] == [True] * 6 + [False]


def test_a_skeletons_helper_follows_its_bones():
    def scene_at(angle):
        bar, bone = bending_bar(flat(), angle=angle)
        bone.add(tip := gfx.Bone())
        tip.local.y, bar.visible = 2, False
        return staged(bar, gfx.SkeletonHelper(bar, thickness=3)), bone

    scene, bone = scene_at(0)
    renderer = settled(scene)
    before, bone.local.euler_z = renderer.image(), 1
    cost_of(renderer, 0)
    assert share_differing(before, renderer.image()) > 0.01
    assert np.array_equal(renderer.image(), gx.render(scene_at(1)[0], size=SIZE))


def test_a_scene_that_was_sent_to_a_worker_follows_its_edits():
    mesh = box(flat())
    scene = staged(mesh, animate=lambda time: setattr(mesh.material, "color", (time / 4, 0, 0)))
    settled(scene)
    renderer = settled(unpack(pack(scene)), frames=5)
    assert renderer.image()[pixel_of(scene, (0, 0, 0), SIZE)].tolist() == [255, 0, 0, 255]


def test_moves_are_followed_through_any_ancestors_and_only_those_are_read(monkeypatch):
    """pygfx flags only some of the transforms that a move changes."""
    rng, material = np.random.default_rng(0), gfx.MeshBasicMaterial()
    meshes = [box(material) for _ in range(40)]
    groups = [gfx.Group() for _ in range(4)]
    for at, node in enumerate(nodes := [*groups, *meshes]):
        node.local.state_basis = "matrix" if at % 5 == 0 else "components"
        if at:
            nodes[rng.integers(min(at, 8))].add(node)
    scene = staged(groups[0])
    read, gather = [], transforms.world_matrices
    monkeypatch.setattr(transforms, "world_matrices", lambda x: read.append(len(x)) or gather(x))
    with gx.Renderer(scene, size=(16, 16)) as renderer:
        for node in nodes[:10] + nodes[-2:]:
            node.local.position, node.local.scale = rng.normal(size=3), rng.uniform(0.5, 2, 3)
            node.local.euler = rng.normal(size=3)
            read.clear()
            renderer.draw()
            assert sum(read) == sum(isinstance(each, gfx.Mesh) for each in node.iter())
            drawn = renderer.read("transforms").reshape(-1, 3, 4)[: len(meshes)]
            wanted = np.array([each.world.matrix[:3] for each in meshes])
            assert abs(drawn[:, None] - wanted).max(axis=(2, 3)).min(axis=0).max() < 1e-4


def test_a_lights_target_is_followed_to_a_new_parent():
    sun, first, second = gfx.DirectionalLight(target=gfx.WorldObject()), gfx.Group(), gfx.Group()
    first.add(sun.target)
    sun.local.position = 0, 0, 5
    scene = staged(box(gfx.MeshPhongMaterial()), sun)
    with gx.Renderer(scene, size=(16, 16)) as renderer:
        second.add(sun.target)
        renderer.draw()
        before, second.local.x = renderer.image(), 20
        renderer.draw()
        assert not np.array_equal(renderer.image(), before)
        assert np.array_equal(renderer.image(), gx.render(scene, size=(16, 16)))
