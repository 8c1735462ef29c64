"""Whatever `animate` changes is drawn in that frame, at a cost that grows with what changed."""

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from tests.stage import (
    ball,
    bending_bar,
    box,
    cube_map,
    floor,
    instances,
    noise,
    sheet,
    staged,
    sun,
    texture_map,
)
from tests.support import share_differing

SIZE = (64, 48)
TIMES = 1, 3, 0, 2, 1  # in no order, and back to the first
COLORS = "#f20", "#2f0", "#04f", "#fe0"


def paint(color="#c84", **options):
    return gfx.MeshStandardMaterial(color=color, roughness=0.7, **options)


def lit(*objects, **options):
    return staged(floor(), *objects, lights=[sun(shadow=True), gfx.AmbientLight()], **options)


def spiral(time, count=40):
    turns = np.linspace(0, 9, count) + time
    return np.stack([2 * np.cos(turns), np.sin(turns), turns / 9], axis=1).astype("f4")


def skinned(material, position):
    return bending_bar(material, position)[0]


# Each of these gives a scene, and a function that edits it for a time of 0, 1, 2 or 3.


def materials():
    first, equal, mapped = paint(), paint(), paint("#fff", map=noise(1), emissive="#100")
    swapped, spare = box(paint("#888"), (0, 1.2, 0)), [paint(each) for each in COLORS]
    glass = gfx.MeshPhongMaterial(opacity=0.5)

    def edit(time):
        first.color, first.metalness, mapped.emissive = COLORS[time], time / 4, COLORS[3 - time]
        mapped.map.update_matrix_components(offset=(0.1 + time / 5, 0))
        swapped.material, glass.opacity = spare[time], 0.2 + time / 5

    objects = ball(first, (-2, 0, 0)), ball(equal, (2, 0, 0)), box(mapped), sheet(glass, (0, 0, 2))
    return lit(*objects, swapped, bloom=0.3), edit


def vertices():
    waving, equal, bent = (
        ball(paint(), (-1.5, 0, 0)),
        ball(paint(), (2, 0, -1)),
        skinned(paint(), (0, 1, 0)),
    )
    twin = gfx.Mesh(waving.geometry, paint("#48c", map=noise(2)))
    twin.local.scale, twin.local.x = (-0.5, 0.5, 0.5), 0.5
    # It starts far outside the view, where its first bounds would have it culled.
    comer = box(gfx.MeshPhongMaterial(color="#0ff"), (0, 0, 1.5), scale=0.5)
    rests = [each.geometry.positions.data.copy() for each in (waving, bent, comer)]
    comer.geometry.positions.data[:] += 500

    def edit(time):
        positions = waving.geometry.positions
        positions.data[:150] = rests[0][:150] * (1 + time / 4)
        positions.update_range(0, 150)
        bent.geometry.positions.set_data(rests[1] * np.float32([1 + time, 0.5, 1]))
        comer.geometry.positions = gfx.Buffer(rests[2] + np.float32([time, 0, 500 * (time == 0)]))

    return lit(waving, equal, twin, bent, comer), edit


def triangles():
    growing, replaced = ball(paint(side="both"), (-1.5, 0, 0)), box(paint("#48c"), (1.5, 0, 0))
    shuffled = ball(gfx.MeshPhongMaterial(opacity=0.6), (0, 1, 0), scale=(-0.6, 0.6, 0.6))
    faces = shuffled.geometry.indices.data.copy()

    def edit(time):
        growing.geometry.indices.draw_range = 20, 150 * time
        replaced.geometry = gfx.sphere_geometry(0.5 + time / 5, 12 - 2 * abs(time - 1), 6)
        shuffled.geometry.indices.data[:] = (
            faces * (np.arange(len(faces)) // 40 % 4 != time)[:, None]
        )
        shuffled.geometry.indices.update_full()

    return lit(growing, replaced, shuffled), edit


def texels():
    picture, equal = (texture_map(np.full((16, 16, 3), 200, "u1"), mipmaps=True) for _ in "ab")
    holes = texture_map(np.ones((8, 8, 4), "f4"), filter="nearest")
    sky = cube_map(["#fff"] * 6, 4)
    film, screen = [noise(each, opaque=each != 1) for each in range(4)], paint("#fff")
    screen.alpha_mode = "solid"
    leaf = gfx.MeshPhongMaterial(map=holes, alpha_test=0.5, alpha_mode="solid")

    def edit(time):
        picture.texture.data[4:12] = np.multiply(gfx.Color(COLORS[time]).rgb, 255)
        picture.texture.update_range((0, 4, 0), (16, 8, 1))
        holes.texture.data[..., 3] = np.arange(8) // 2 != time
        holes.texture.update_full()
        sky.data[..., 0] = 60 * time
        sky.update_full()
        screen.map = film[time]

    objects = [box(paint("#fff", map=x), (at, 0, 0)) for x, at in ((picture, -2), (equal, 2))]
    objects.append(box(screen, (0, 1.2, 0)))
    scene = lit(*objects, box(leaf, (0, 0, 1), scale=(2, 0.1, 2)))
    scene.root.environment = sky
    return scene, edit


def visibility():
    row = [box(paint(color), (at - 2, 0, 0), scale=0.8) for at, color in enumerate(COLORS)]
    many = gx.Instances(gfx.box_geometry(), paint(), np.eye(4)[None] + np.eye(4, k=3) * [[[2]]])
    dots = gfx.Points(gfx.Geometry(positions=spiral(0)), gfx.PointsMaterial(size=4))
    lamp = gfx.PointLight("#f0f", 6)
    lamp.local.y, group = 2, gfx.Group().add(many, dots, skinned(paint(), (0, 1.3, 0)), lamp)
    crowd = instances(paint("#0ff"), [(at - 2, -0.7, 1) for at in range(6)])
    group.visible = False

    def edit(time):
        for at, each in enumerate(row):
            each.visible = at != time
        group.visible, many.visible = time % 2, time < 2
        crowd.instance_buffer.draw_range = time % 2, time + 1

    return lit(*row, group, crowd), edit


def points_and_lines():
    cloud = gfx.Geometry(positions=spiral(0), colors=np.ones((40, 3), "f4"))
    points = gfx.Points(cloud, gfx.PointsMaterial(size=4, color_mode="vertex"))
    trail = gfx.Line(gfx.Geometry(positions=spiral(1) / 2), gfx.LineMaterial(3, color="#0f0"))
    dashes = gfx.Line(gfx.Geometry(positions=spiral(2)), gfx.LineMaterial(2, dash_pattern=[3, 2]))
    pairs = gfx.Line(gfx.Geometry(positions=spiral(3, 12)), gfx.LineSegmentMaterial(color="#f0f"))

    def edit(time):
        cloud.positions.data[10:20], cloud.colors.data[25:] = spiral(time)[:10], time / 3
        cloud.positions.update_range(10, 10)
        cloud.colors.update_indices(np.arange(25, 40))
        points.material.size, dashes.material.color = 3 + time, COLORS[time]
        trail.geometry.positions.draw_range = 0, 13 * time
        dashes.geometry.positions.data[:] = spiral(2) * (1 - time / 5)
        dashes.geometry.positions.data[7] = np.nan if time == 2 else 0
        dashes.geometry.positions.update_full()
        pairs.geometry = gfx.Geometry(positions=spiral(time, 12 - 2 * abs(time - 1)) + 0.5)

    return lit(points, trail, dashes, pairs), edit


def lights():
    key, spot, ambient = sun(shadow=True), gfx.SpotLight("#fff", 4), gfx.AmbientLight()
    places = gfx.Geometry(positions=spiral(0, 4) + 0.2, colors=np.ones((4, 3), "f4"))
    lamps = gfx.PointLight("#fff", 2, distance=3, geometry=places)
    back, spot.local.y = gfx.Background.from_color("#000"), 3

    def edit(time):
        key.color, key.intensity, ambient.intensity = COLORS[time], 1 + time / 2, time / 4
        spot.angle, lamps.distance = 0.3 + time / 5, 2 + time
        key.shadow.camera.width = 2 + 4 * time
        places.colors.data[:, time % 3], places.colors.data[:, time % 3 - 2] = 1, 0
        places.colors.data[:, time % 3 - 1] = 0
        places.colors.update_full()
        back.material.set_colors(COLORS[3 - time])

    scene = staged(floor(), ball(paint("#fff")), lights=[key, spot, lamps, ambient])
    scene.root.add(back)
    return scene, edit


def structure():
    """Each of these needs another frame."""
    fading, holder = paint(), gfx.Group()
    holder.local.x, key = 1.5, sun(shadow=True)
    scene = staged(floor(), ball(fading, (-1.5, 0, 0)), holder, lights=[key])

    def edit(time):
        holder.clear()
        holder.add(*(box(paint(COLORS[at]), (0, at - 0.5, 0), scale=0.7) for at in range(time)))
        fading.opacity, fading.map = 1 if time % 2 else 0.5, noise(time) if time > 1 else None
        key.cast_shadow = time != 1
        scene.exposure, scene.tone_mapping = 0.5 + time / 2, "agx" if time == 3 else None

    return scene, edit


def options():
    mirror = ball(paint("#fff", metalness=1))
    mirror.material.roughness = 0
    scene = lit(mirror, box(paint("#f00", emissive="#f00"), (0, 0, 2.5), scale=0.5), probe=mirror)

    def edit(time):
        mirror.local.x, scene.exposure = time - 1.5, 0.5 + time / 2
        scene.bloom, scene.fog = 0.1 + time / 4, gx.Fog(0.01 + time / 50, 2)

    return scene, edit


IN_PLACE = materials, vertices, triangles, texels, visibility, points_and_lines, lights


def animated(make):
    scene, edit = make()
    scene.animate = lambda time: edit(round(time))
    return scene


def fresh_picture(make, time, techniques=()):
    """Of a new scene that has no animation, and so nothing live."""
    scene, edit = make()
    edit(time)
    return gx.render(scene, techniques, size=SIZE)


def picture(renderer, time):
    renderer.draw(time)
    return renderer.image()


def assert_same(got, wanted, what=""):
    assert share_differing(got, wanted) == 0, what


@pytest.mark.parametrize("make", [*IN_PLACE, structure, options])
def test_renderers_that_share_a_scene_draw_each_time_as_a_new_scene_would(make):
    wanted = [fresh_picture(make, time) for time in range(4)]
    assert all(share_differing(wanted[at - 1], wanted[at]) > 0.01 for at in range(4))
    scene = animated(make)
    assert_same(gx.render(scene, size=SIZE, time=2), wanted[2])
    with gx.Renderer(scene, size=SIZE) as one, gx.Renderer(scene, size=SIZE) as other:
        for time in TIMES:
            assert_same(picture(one, time), wanted[time], time)
            assert_same(picture(other, 3 - time), wanted[3 - time], 3 - time)


ARMS = {
    "arrays": [gx.Batching(), gx.Bundles(), gx.UniformDedup(packed=True), gx.ShadowCache()],
    "slots": [gx.Batching("slots"), gx.UniformDedup(), gx.VisibilityBuffer()],
    "selected": [gx.Culling(), gx.ShadowCache(), gx.ClusteredLights()],
}


def everything():
    """The parts that a technique keeps copies or bounds of, in one scene."""
    scene, edits = lit(), []
    for at, make in enumerate((materials, vertices, triangles, texels, visibility)):
        part, edit = make()
        group = gfx.Group()
        group.add(
            *[x for x in part.root.children if not isinstance(x, gfx.Light | gfx.Background)][1:]
        )
        group.local.position, group.local.scale = (at % 2 * 2.6 - 1.3, at // 2 - 0.7, 0), 0.45
        scene.root.add(group)
        edits.append(edit)
    return scene, lambda time: [edit(time) for edit in edits]


@pytest.mark.parametrize("arm", ARMS)
def test_techniques_follow_the_edits(arm):
    with gx.Renderer(animated(everything), ARMS[arm], size=SIZE) as renderer:
        for time in TIMES:
            renderer.draw(time)
        frame = renderer.frame
        for time in (3, 0, 2):
            assert_same(picture(renderer, time), fresh_picture(everything, time, ARMS[arm]), time)
        assert renderer.frame is frame


@pytest.mark.parametrize("make", IN_PLACE)
def test_edits_that_recur_build_no_frame(make):
    with gx.Renderer(animated(make), size=SIZE) as renderer:
        for time in TIMES:
            renderer.draw(time)
        frame, world = renderer.frame, renderer._scene._world
        for time in TIMES:
            renderer.draw(time)
        assert renderer.frame is frame and renderer._scene._world is world
