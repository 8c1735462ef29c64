"""Three kinds of long use. Each is a generator that takes one more step for each `next`."""

from itertools import count, cycle

import gpuexp as gx
from tests.io.writer import everything, load

SIZES = [(64, 36), (33, 47), (80, 60), (17, 5), (48, 48)]
TOGGLES = [
    [],
    [gx.Batching()],
    [gx.Batching("slots"), gx.Bundles()],
    [gx.UniformDedup(), gx.TaskAtlas()],
    [gx.ShadingRate("motion"), gx.Bundles()],
]


def busy_scene():
    """It has every kind of pass, and things that move in 3D and in its overlay."""
    scene = gx.scenes.city(24, 6, moving=0.5)
    label = gx.Card(2, 2, 40, 20, fill="#0008", radius=6, clip=True, blur=1, text="0")
    move = scene.animate

    def animate(time):
        move(time)
        label.text, label.x = f"{time:.2f}", time % 9

    effects = {"fog": gx.Fog(0.001, 4), "bloom": 0.5, "motion_blur": 0.5, "shadow_size": 64}
    return gx.Scene(scene.root, scene.camera, animate=animate, overlay=label, **effects)


def frames(folder):
    with gx.Renderer(busy_scene(), [gx.Batching(), gx.Bundles()], size=(32, 18)) as renderer:
        for frame in count():
            yield renderer.draw(frame / 60)


def toggles_and_resizes(folder):
    """Every fifth step ends in the same state, having passed through sizes never seen before."""
    with gx.Renderer(busy_scene()) as renderer:
        for step, techniques, (width, height) in zip(count(), cycle(TOGGLES), cycle(SIZES)):
            renderer.techniques = techniques
            renderer.size = width + step % 5 % 4 * step // 5, height
            renderer.draw(step)
            yield renderer.image()


def loads_and_comparisons(folder):
    """Every file is another, so that no cache can serve it."""
    for step in count():
        file = everything()
        own = file.unlit(texture={"index": file.texture([[(step % 256, step // 256, 0, 255)]])})
        file["scenes"][0]["nodes"].append(
            file.shape([(step, 0, 0), (0, 1, 0), (0, 0, 1)], None, material=own)
        )
        scene = load(file.save(folder / "model.glb"))
        arms = {"baseline": [], "batched": [gx.Batching()]}
        gx.compare(scene, arms, size=(48, 32), trials=2, progress=False)
        del scene
        yield
