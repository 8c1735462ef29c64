"""Every mode draws the baseline's picture, in every pass."""

import numpy as np
import pygfx as gfx
import pytest

import gpuexp as gx
from tests import stage
from tests.stage import ball, box, drawn, floor, noise, pixel_of, sheet, staged, sun, texture_map
from tests.support import assert_same_image, model, model_files, share_differing

Standard, Phong, Basic = gfx.MeshStandardMaterial, gfx.MeshPhongMaterial, gfx.MeshBasicMaterial
MODES = ("material", "slots", "arrays")

pytestmark = pytest.mark.filterwarnings("ignore:.*scene.notes")


def same_in_every_mode(scene, size=stage.SIZE, time=0.0):
    """The baseline's picture, and the draws by pass of each arm."""
    image, draws, _ = drawn(scene, size=size, time=time)
    assert len(np.unique(image.view(np.uint32))) > 2, "a blank picture proves nothing"
    counts = {"baseline": draws}
    for mode in MODES:
        batched, counts[mode], frame = drawn(scene, [gx.Batching(mode)], size, time)
        assert not frame.notes
        assert np.array_equal(image, batched)
    return image, counts


@pytest.mark.parametrize("name", [path.parent.name for path in model_files()] or ["ISS"])
def test_model(name):
    _, draws = same_in_every_mode(gx.load(model(name)), (240, 180), time=0.4)
    if name == "ISS":
        assert draws["baseline"]["gbuffer"] > 100
        assert draws["arrays"]["gbuffer"] <= 8


def test_the_modes_are_a_ladder():
    _, draws = same_in_every_mode(gx.scenes.city(objects=300, materials=40))
    gbuffer = [draws[arm]["gbuffer"] for arm in ("baseline", *MODES)]
    assert gbuffer[0] > 200 and gbuffer[1] <= 40 and gbuffer[1] > gbuffer[2] > gbuffer[3]


def random_material(rng):
    def maybe(make):
        return make(int(rng.integers(6))) if rng.random() < 0.6 else None

    def picture(seed):
        return noise(seed, 8 << seed % 2, opaque=False, mipmaps=True, wrap="repeat")

    common = {
        "color": rng.random(3).tolist(),
        "map": maybe(picture),
        "side": str(rng.choice(["front", "both"])),
        **rng.choice(
            [
                {"alpha_mode": "solid"},
                {"alpha_mode": "solid", "alpha_test": rng.uniform(0.3, 0.7)},
                {"alpha_mode": "blend", "opacity": rng.uniform(0.3, 0.9)},
            ]
        ),
    }
    common["emissive"] = (rng.random(3) * 0.3).tolist()
    if rng.random() < 0.6:
        material = Standard(**common, roughness=rng.random(), emissive_map=maybe(picture))
    else:
        material = Phong(**common, shininess=rng.uniform(2, 90))
    material.normal_map = maybe(stage.bumps)
    return material


@pytest.mark.parametrize("seed", range(2))
def test_random_scene(seed):
    rng = np.random.default_rng(seed)
    materials = [random_material(rng) for _ in range(6)]
    makers = [
        lambda m, at: box(m, at, scale=rng.choice([-0.6, 0.6], 3), turn=rng.random(3) * 6),
        lambda m, at: ball(m, at, scale=0.4),
        lambda m, at: stage.instances(m, [at, at + 0.7]),
    ]
    if seed:
        makers[1:] = lambda m, at: stage.bending_bar(m, at)[0], stage.morphing_ball
    meshes = [
        rng.choice(makers)(rng.choice(materials), rng.uniform((-2, -1, -3), (2, 1.5, 1)))
        for _ in range(24)
    ]
    lights = [gfx.AmbientLight("#fff", 0.4), sun(shadow=True)]
    same_in_every_mode(staged(*meshes, floor(), lights=lights, bloom=1))


def test_a_stray_index_does_not_harm_the_next_mesh():
    first, second = sheet(Phong(color="#f00"), (-1, 0, 0)), box(Phong(color="#0f0"), (1, 0, 0))
    clean = gx.render(staged(first, second), size=stage.SIZE)
    first.geometry.indices = gfx.Buffer(np.append(first.geometry.indices.data, 2).astype(np.uint32))
    image, _ = same_in_every_mode(staged(first, second))
    assert_same_image(image, clean)


@pytest.mark.parametrize("side", ["front", "both"])
def test_a_mirrored_copy_is_lit_and_culled_like_the_original(side):
    geometry, material = gfx.sphere_geometry(0.8, 16, 12), Phong(side=side)
    pair = [stage.mesh(geometry, material, (x, 0, 0), scale=(x, 1, 1)) for x in (-1, 1)]
    image, _ = same_in_every_mode(staged(*pair, lights=[sun((0, 3, 4))]))
    assert image[..., 0].max() > 150
    assert share_differing(image, image[:, ::-1], 4) < 0.005


def test_each_cut_out_casts_its_own_shadow():
    def stencil(alphas, cutoff, x):
        pixels = np.full((1, 2, 4), 255, np.uint8)
        pixels[0, :, 3] = alphas
        alpha = {"alpha_mode": "solid", "alpha_test": cutoff}
        material = Standard(map=texture_map(pixels, filter="nearest"), side="both", **alpha)
        return sheet(material, (x, 2.5, 0), scale=2, turn=(-np.pi / 2, 0, 0))

    # With the other's cut-off or texture, either would cast both halves or neither.
    stencils = stencil((100, 20), 0.2, -1.1), stencil((150, 250), 0.8, 1.1)
    scene = staged(*stencils, floor(), lights=[sun((0, 5, 0.01), shadow=True)], eye=(0, 1, 6))
    image, draws = same_in_every_mode(scene)
    lit = [image[pixel_of(scene, (x, -1.2, 0))][0] > 100 for x in (-1.6, -0.6, 0.6, 1.6)]
    assert lit == [False, True, True, False]
    assert (draws["baseline"]["shadows"], draws["arrays"]["shadows"]) == (3, 2)


def test_each_material_glows_in_its_own_colour():
    colors = {-1.8: "#f00", 0: "#000", 1.8: "#00f"}
    lamps = [
        box(Standard(color="#000", emissive=color, emissive_intensity=4), (x, 0, 0), scale=0.6)
        for x, color in colors.items()
    ]
    scene = staged(*lamps, lights=[], bloom=1)
    image, draws = same_in_every_mode(scene)
    red, none, blue = (image[pixel_of(scene, (x, 0.48, 0))][:3] for x in colors)
    assert red[0] > 40 and blue[2] > 40 and not (red[1:].any() or blue[:2].any() or none.any())
    assert (draws["baseline"]["glow"], draws["arrays"]["glow"]) == (2, 1)


def test_a_probe_shows_what_is_behind_the_camera():
    mirror = ball(Standard(color="#fff", metalness=1, roughness=0.05))
    walls = {"#f00": (0, 0, 9), "#0f0": (9, 0, 0), "#00f": (-9, 0, 0), "#ff0": (0, 9, 0)}
    boxes = [box(Basic(color=color), at, scale=7) for color, at in walls.items()]
    scene = staged(mirror, *boxes, lights=[], eye=(0, 0, 4), probe=mirror)
    image, draws = same_in_every_mode(scene)
    points = (0, 0, 1), (0.62, 0, 0.78), (-0.62, 0, 0.78), (0, 0.62, 0.78)
    seen = [(image[pixel_of(scene, point)][:3] > 128).tolist() for point in points]
    assert seen == [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0]]
    assert draws["arrays"]["probe/gbuffer"] > 0


@pytest.mark.parametrize("factor", [{"color": "#f88"}, {"shininess": 2}, {"specular": "#f00"}])
def test_materials_that_differ_in_one_factor_are_kept_apart(factor):
    shared = noise(1)
    left = ball(Phong(map=shared), (-1.1, 0, 0))
    alike = gx.render(staged(left, ball(Phong(map=shared), (1.1, 0, 0))), size=stage.SIZE)
    image, draws = same_in_every_mode(staged(left, ball(Phong(map=shared, **factor), (1.1, 0, 0))))
    assert draws["material"]["gbuffer"] == 2
    assert_same_image(image[:, :80], alike[:, :80])
    assert share_differing(image, alike) > 0.002


@pytest.mark.parametrize("mode", MODES)
def test_equal_materials_share_a_slot_until_one_is_edited(mode):
    places = [(x * 0.4 - 1.8, y * 0.3 - 1.3, 0) for x in range(10) for y in range(10)]
    boxes = [box(Phong(color="#888", map=noise(1)), at, scale=0.2) for at in places]
    scene = staged(*boxes)
    with gx.Renderer(scene, [gx.Batching(mode)], size=stage.SIZE) as renderer:
        renderer.draw()
        before = renderer.image()
        assert renderer.frame.batches[["meshes", "materials"]].to_numpy().tolist() == [[100, 1]]
        boxes[55].material.color = "#f00"
        scene.update()
        renderer.draw()
        assert renderer.frame.batches["materials"].sum() == 2
        changed = np.argwhere((renderer.image() != before).any(axis=-1))
    assert len(changed) > 10
    assert np.abs(changed - pixel_of(scene, places[55])).max() <= 5


def test_a_repeating_floor_has_no_seams_and_no_colour_of_another_texture():
    def strip(channel, x):
        pixels = np.zeros((32, 32, 4), np.uint8)
        pixels[..., 3], pixels[..., channel] = 255, 120
        pixels[::2, :, channel] = 255
        tiles = texture_map(pixels, mipmaps=True, wrap="repeat")
        tiles.scale = 7, 300
        tiles.update_matrix()
        return sheet(Basic(map=tiles), (x, 0, -95), scale=(8, 200, 1), turn=(-np.pi / 2, 0, 0))

    image, draws = same_in_every_mode(staged(strip(0, -4), strip(1, 4), eye=(0, 0.3, 5)))
    left, right = image[:, :80], image[:, 80:]
    assert draws["arrays"]["gbuffer"] == 1
    assert not left[..., 1:3].any() and not right[..., [0, 2]].any()
    assert left[left[..., 3] > 0][:, 0].min() >= 119


def test_blended_meshes_keep_their_order_as_the_camera_goes_round():
    def pane(z):
        kind, color = (Phong, "#f00") if z % 3 else (Standard, "#00f")
        glass = kind(color=color, map=noise(z + 3), opacity=0.7, alpha_mode="blend", side="both")
        return sheet(glass, (z / 5, 0, z / 2), scale=2)

    scene = staged(*map(pane, (1, -2, 3, 0, -1, 2)))
    arms = [gx.Renderer(scene, [gx.Batching(mode)], size=stage.SIZE) for mode in MODES]
    for eye in ((0, 1, 5), (0, 1, -5)):
        scene.camera.local.position = eye
        scene.camera.look_at((0, 0, 0))
        expected = gx.render(scene, size=stage.SIZE)
        for renderer in arms:
            renderer.draw()
            assert_same_image(renderer.image(), expected)


def test_moving_and_mirroring_are_followed_in_a_batch():
    mover, other = box(Phong(color="#f80"), (50, 0, 0)), box(Phong(color="#08f"), (51, 0, 0))
    scene = staged(mover, other)
    with gx.Renderer(scene, [gx.Batching()], size=stage.SIZE) as renderer:
        assert renderer.draw()["draws"] == 0  # culled whole
        for scale in (1, -1):
            mover.local.position, mover.local.scale_x = (0, 0, 0), scale
            assert renderer.draw()["draws"] >= 1
            assert renderer.image()[60, 80, 0] > 100
            assert_same_image(renderer.image(), gx.render(scene, size=stage.SIZE))
