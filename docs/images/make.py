"""Draws the manual's pictures: python docs/images/make.py [NAME ...]

With no name it draws them all. `forest` has a million objects, and is slow without a GPU.
"""

import io
import sys
from pathlib import Path

import numpy as np
import pygfx as gfx
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

import gpuexp as gx

SIZE = 560, 315  # of one panel
GAP, CAPTION = 8, 36
ZOOM = 5  # of the close-ups of anti-aliasing
RED = 255, 60, 60


def side_by_side(panels: dict[str, np.ndarray]) -> Image.Image:
    """Put pictures in a row, each above its caption."""
    width, height = SIZE
    sheet = Image.new("RGB", (len(panels) * (width + GAP) - GAP, height + CAPTION), "#1d2026")
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 19)
    for index, (caption, pixels) in enumerate(panels.items()):
        left = index * (width + GAP)
        picture = Image.fromarray(pixels[..., :3]).resize(SIZE, Image.Resampling.NEAREST)
        sheet.paste(picture, (left, 0))
        ImageDraw.Draw(sheet).text((left + 10, height + 6), caption, "white", font)
    return sheet


def debug_view(scene, techniques, view):
    viewport = gx.explore(scene, techniques, view=view, size=SIZE)
    picture = viewport.image()
    viewport.close()
    return picture


def steady_frame(scene, techniques):
    """Return the counters of a frame that follows two others."""
    with gx.Renderer(scene, techniques, size=SIZE) as renderer:
        return [renderer.draw(frame / 60) for frame in range(3)][-1]


def marked(picture, mask):
    """Dim a picture, and paint the mask over it in red."""
    return np.where(mask[..., None], RED, picture[..., :3] // 2).astype("u1")


def batching():
    scene, panels = gx.scenes.city(600, 32), {}
    for name, arm in {"Baseline": [], "Batching()": [gx.Batching()]}.items():
        draws = steady_frame(scene, arm)["draws"]
        panels[f"{name}: {draws:,} draws"] = debug_view(scene, arm, "draw calls")
    return side_by_side(panels)


def bundles():
    scene, panels = gx.scenes.city(600, 32), {}
    dedup = gx.UniformDedup(packed=True)
    for name, arm in {"Baseline": [dedup], "Bundles()": [dedup, gx.Bundles()]}.items():
        calls = steady_frame(scene, arm)["calls"]
        grid = Image.new("RGB", SIZE, "#2b303a")
        for call in range(calls):
            y, x = (12 * each + 4 for each in divmod(call, SIZE[0] // 12))
            ImageDraw.Draw(grid).rectangle((x, y, x + 8, y + 8), "#f2b134")
        panels[f"{name}: {calls:,} calls from Python"] = np.asarray(grid)
    return side_by_side(panels)


def uniform_dedup():
    scene = gx.scenes.cards(24, animated=0.08)
    before, after = (gx.render(scene, size=SIZE, time=time) for time in (0.2, 0.4))
    plain, dedup = (steady_frame(scene, x)["uniform_uploads"] for x in ([], [gx.UniformDedup()]))
    changed = marked(after, (before != after).any(axis=-1))
    return side_by_side(
        {f"Baseline: {plain} uploads": after, f"UniformDedup(): {dedup} uploads": changed}
    )


def task_atlas():
    scene = gx.scenes.panels(24)
    return side_by_side(
        {
            "24 panels": gx.render(scene, size=SIZE),
            "One layer of their atlas": gx.render(scene, [gx.TaskAtlas(show=2)], size=SIZE),
        }
    )


def shading_rate():
    scene = gx.scenes.drive(32)
    shaded, rates = (
        gx.render(scene, [gx.ShadingRate("motion", debug=debug)], size=SIZE, time=2)
        for debug in (False, True)
    )
    return side_by_side({'ShadingRate("motion")': shaded, "The rate of each tile": rates})


def culling():
    scene, panels = gx.scenes.city(2000, 32), {}
    scene.animate(0)
    camera = gfx.PerspectiveCamera(50, 16 / 9, depth_range=(1, 3000))
    camera.local.position = scene.camera.world.position * (0.75, 0.12, 0.75)
    camera.look_at((0, camera.local.y, 0))
    low = gx.Scene(scene.root, camera)
    for debug in (False, True):
        with gx.Renderer(low, [gx.Batching(), gx.Culling(debug=debug)], size=SIZE) as renderer:
            for _ in range(2):  # The first frame has no depth to test against.
                renderer.draw()
            panels["Hidden and skipped, in red" if debug else "Culling()"] = renderer.image()
    return side_by_side(panels)


def lod():
    matrices = np.tile(np.eye(4), (120, 1, 1))
    matrices[:, 0, 3] = np.arange(120) % 6 * 4.5 - 11.25
    matrices[:, 2, 3] = np.arange(120) // 6 * -7
    knot = gfx.torus_knot_geometry(1, 0.3, 160, 16)
    knots = gx.Instances(knot, gfx.MeshStandardMaterial(color="#c96", roughness=0.5), matrices)
    sky = gfx.Background.from_color("#2b303a")
    camera = gfx.PerspectiveCamera(45, 16 / 9, depth_range=(0.5, 300))
    camera.local.position = 0, 5, 9
    camera.look_at((0, 0, -8))
    root = gfx.Scene().add(knots, sky, gfx.AmbientLight(intensity=0.6), gfx.DirectionalLight())
    plain, levels = (
        gx.render(gx.Scene(root, camera), [gx.Lod(debug=debug)], size=SIZE)
        for debug in (False, True)
    )
    return side_by_side({"Lod()": plain, "A colour for each level": levels})


class ColoredIds:
    """Paints a colour for each triangle of the visibility buffer into the texture "ids"."""

    WGSL = """
    @group(0) @binding(0) var ids: texture_storage_2d<rgba8unorm, write>;
    @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) thread: vec3u) {
        let id = visible_triangle(thread.xy);
        let hash = (id.object * 7919u + id.triangle + 1u) * 2654435761u;
        let color = 0.2 + 0.8 * unpack4x8unorm(hash >> 8u);
        textureStore(ids, thread.xy, select(color, vec4f(), id.object == NO_OBJECT));
    }"""

    def apply(self, frame):
        return frame.with_visibility(self.add)

    def add(self, frame, tables):
        paint = gx.Compute("gbuffer/ids", self.WGSL, tables=tables, bind={"ids": gx.Texture("ids")})
        return frame.add(paint, after="opaque")


def visibility_buffer():
    with gx.Renderer(gx.scenes.city(600, 32), [ColoredIds()], size=SIZE) as renderer:
        renderer.draw()
        ids, picture = renderer.read("ids"), renderer.image()
    return side_by_side({"What is rasterised: triangle ids": ids, "What is shaded": picture})


def compute_raster():
    scene = gx.scenes.forest(3000)
    scene.shadow_size = 256
    views = {
        "A colour for each cluster": "clusters",
        "Triangle sizes: red is under a pixel": "sizes",
    }
    return side_by_side(
        {
            name: gx.render(scene, [gx.ComputeRaster(debug=x)], size=SIZE)
            for name, x in views.items()
        }
    )


def clustered_lights():
    scene, arm = gx.scenes.city(600, 32, night=True), [gx.ClusteredLights()]
    return side_by_side(
        {
            "The city at night": gx.render(scene, arm, size=SIZE),
            "Lights that each pixel loops over": debug_view(scene, arm, "lights per cluster"),
        }
    )


def shadow_cache():
    scene = gx.scenes.city(600, 32, moving=0.03)
    scene.shadow_size = SIZE[0]
    with gx.Renderer(scene, [gx.ShadowCache()], size=SIZE) as renderer:
        maps = []
        for time in (0, 0.5):
            renderer.draw(time)
            maps.append(renderer.read("shadow_maps").squeeze())
        picture = renderer.image()
    top = (SIZE[0] - SIZE[1]) // 2
    before, after = (each[top : top + SIZE[1]] for each in maps)
    grey = np.interp(after, (after[after > 0].min(), after.max()), (60, 255)) * (after > 0)
    changed = ndimage.binary_dilation(before != after, iterations=2)  # A car is a few texels.
    shown = np.where(changed[..., None], RED, grey[..., None]).astype("u1")
    return side_by_side(
        {"A city with moving cars": picture, "Its shadow map, with the changes in red": shown}
    )


def forward():
    scene = gx.scenes.city(600, 32)
    return side_by_side(
        {
            "Forward()": gx.render(scene, [gx.Forward()], size=SIZE),
            "Overdraw": debug_view(scene, [], "overdraw"),
        }
    )


def close_up(technique, caption):
    """Enlarge the middle of the city, without and with a kind of anti-aliasing."""
    scene, (width, height) = gx.scenes.city(200, 16), (side // ZOOM for side in SIZE)
    left, top = (SIZE[0] - width) // 2, (SIZE[1] - height) // 2
    plain, smooth = (
        gx.render(scene, arm, size=SIZE)[top : top + height, left : left + width]
        for arm in ([], [technique])
    )
    return side_by_side({"Baseline": plain, caption: smooth})


def forest():
    """The README's picture. Right of a leaning divider, it shows what `Culling` skips."""
    width, height, divider, lean = 1600, 640, 0.73, 0.22
    scene, size = gx.scenes.forest(), (2 * width, 2 * height)
    time = 0.861 * scene.duration
    picture, culled = (
        gx.render(scene, [gx.Batching(), gx.Culling(debug=debug)], size=size, time=time)
        for debug in (False, True)
    )
    rows, columns = np.indices(size[::-1])
    beyond = (columns + lean * (rows - size[1] / 2)) / size[0] - divider
    split = np.where(beyond[..., None] > 0, culled, picture)[..., :3]
    split[abs(beyond) < 0.001] = 255
    return Image.fromarray(split).resize((width, height), Image.Resampling.LANCZOS)


def diagnosis():
    found = gx.Results.load(Path(__file__).parents[2] / "data" / "diagnosis.gpuexp")
    found.plot("diagnosis").figure.savefig(file := io.BytesIO(), dpi=110)
    return Image.open(file).convert("RGB")


PICTURES = {
    "diagnosis": diagnosis,
    "batching": batching,
    "bundles": bundles,
    "uniform-dedup": uniform_dedup,
    "task-atlas": task_atlas,
    "shading-rate": shading_rate,
    "culling": culling,
    "lod": lod,
    "visibility-buffer": visibility_buffer,
    "compute-raster": compute_raster,
    "clustered-lights": clustered_lights,
    "shadow-cache": shadow_cache,
    "forward": forward,
    "msaa": lambda: close_up(gx.Msaa(), "Msaa(4)"),
    "temporal-aa": lambda: close_up(gx.TemporalAA(), "TemporalAA()"),
    "supersample": lambda: close_up(gx.Supersample(3), "Supersample(3)"),
    "forest": forest,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PICTURES:
        path = Path(__file__).with_name(f"{name}.jpg")
        PICTURES[name]().save(path, quality=84, subsampling=0, optimize=True)
