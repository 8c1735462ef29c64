"""Takes the manual's screenshots in Chromium: python -m docs.images.screenshots [NAME ...]

With no name it takes them all. `report` shows a recording, and needs no adapter.
"""

import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

import gpuexp as gx
from tests.notebook.lab import find_chromium, lab_in_browser, write_notebook
from tests.support import ROOT

DRIVE = """
techniques = [gx.Batching(), gx.ShadingRate()]
gx.explore(gx.scenes.drive(), techniques, mode="split", size=(800, 450))"""

TEXTURE = '''
STOPS = """
@group(0) @binding(0) var color: texture_2d<f32>;
@group(0) @binding(1) var stops: texture_storage_2d<r32float, write>;
@compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
    textureStore(stops, id.xy, vec4f(log2(textureLoad(color, id.xy, 0).g)));
}"""
exposure = gx.Compute("exposure", STOPS, bind={"stops": gx.Texture("stops")})
gx.explore(gx.scenes.city(200, 16), [exposure], view="stops", size=(800, 360))'''


@contextmanager
def explored(cell, theme, folder, path):
    """Run a cell that shows a viewport, let the caller use it, and then take its picture."""
    write_notebook(folder / "lab.ipynb", [f"import gpuexp as gx\n{cell}"])
    with lab_in_browser(folder) as opened, opened("lab.ipynb", window=(1270, 1300)) as lab:
        lab.theme(theme)
        lab.run(0)
        lab.wait_for_rest()
        yield lab
        lab.page.locator(".gx-viewport").screenshot(path=path)


def viewport(folder, path):
    with explored(DRIVE, "Dark", folder, path) as lab:
        with lab.new_picture():
            lab.drag((0.5, 0.5), (0.31, 0.5))
        lab.page.mouse.move(0, 0)  # hides the hint
        lab.page.wait_for_timeout(500)


def viewport_texture(folder, path):
    with explored(TEXTURE, "Light", folder, path) as lab:
        lab.find("img.renderview-view").hover(force=True)
        lab.find(".gx-probe > div").wait_for()


def report(folder, path):
    gx.Results.load(ROOT / "data/batching.gpuexp").export(folder / "report.html")
    with sync_playwright() as driver, driver.chromium.launch(executable_path=find_chromium()) as it:
        page = it.new_page(viewport={"width": 920, "height": 680})
        page.goto((folder / "report.html").as_uri())
        page.screenshot(path=path)


SCREENSHOTS = {"viewport": viewport, "viewport-texture": viewport_texture, "report": report}

if __name__ == "__main__":
    for name in sys.argv[1:] or SCREENSHOTS:
        with tempfile.TemporaryDirectory() as folder:
            SCREENSHOTS[name](Path(folder), Path(__file__).with_name(f"{name}.png"))
