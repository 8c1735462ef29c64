"""The viewport in JupyterLab, in a real browser. Only there does it draw as a user sees it."""

import base64
import io
import os
import re

import nbformat
import numpy as np
import PIL.Image
import pytest
from IPython.core.formatters import DisplayFormatter
from playwright.sync_api import expect

import gpuexp as gx
from tests.fixtures.synthetic import make_results, make_sweep
from tests.notebook.front_end import small_scene
from tests.notebook.lab import find_chromium, lab_in_browser, write_notebook
from tests.support import assert_same_image, share_differing

CELL = """
import gpuexp as gx
from gpuexp._engine.gpu.device import gpu_object_counts
from tests.notebook.front_end import sliding_scene, small_scene
scene = {scene}
view = gx.explore(scene, {arguments})
view"""


@pytest.fixture(scope="module")
def open_browser(tmp_path_factory):
    if not find_chromium():
        required = os.environ.get("GPUEXP_REQUIRE_BROWSER") == "1"
        (pytest.fail if required else pytest.skip)("Chromium is not installed")
    folder = tmp_path_factory.mktemp("lab")
    write_notebook(folder / "lab.ipynb", ["", ""])
    with lab_in_browser(folder) as opened:
        yield lambda **screen: opened("lab.ipynb", **screen)


@pytest.fixture(scope="module")
def lab(open_browser):
    with open_browser() as notebook:
        yield notebook


def explore(lab, arguments="size=(240, 160)", scene="small_scene()"):
    lab.run(0, CELL.format(scene=scene, arguments=arguments))
    lab.wait_for_rest()


def rendered(picture, **options):
    return gx.render(small_scene(), size=picture.shape[1::-1], **options)[..., :3]


def test_a_drag_changes_the_pixels_and_the_copied_code_draws_them(lab):
    explore(lab)
    home = lab.picture()
    assert_same_image(home, rendered(home))
    on_screen = lab.screenshot()
    with lab.new_picture():
        lab.drag((0.3, 0.5), (0.7, 0.6))
    assert share_differing(lab.screenshot(), on_screen) > 0.1

    lab.find(".gx-python").click()
    expect(lab.find(".gx-code pre")).to_contain_text("eye.local.position")
    lab.find(".gx-code button").click()
    expect(lab.find(".gx-code button")).to_have_text("Copied")
    names = {"scene": small_scene()}
    exec(lab.page.evaluate("navigator.clipboard.readText()").partition("results =")[0], names)
    lab.until(lambda: share_differing(lab.picture(), names["image"][..., :3]) <= 0.001)

    lab.find(".gx-reset").click()
    lab.until(lambda: np.array_equal(lab.picture(), home))


def test_a_right_drag_pans_and_the_wheel_zooms(lab):
    explore(lab)
    with lab.new_picture():
        lab.drag((0.5, 0.5), (0.7, 0.5), button="right")
    expect(lab.page.locator(".lm-Menu")).to_have_count(0)
    assert lab.ask("view._navigator.scene.eye.local.x") < 0
    with lab.new_picture():
        lab.page.mouse.wheel(0, -300)
    assert lab.ask("view._navigator.scene.eye.local.z") < 0


def test_batching_makes_the_draws_fall_and_measure_shows_a_chart(lab):
    explore(lab)
    with gx.Renderer(small_scene(), size=(240, 160)) as renderer:
        single = renderer.draw()["draws"]
        renderer.techniques = [gx.Batching()]
        batched = renderer.draw()["draws"]
    assert batched < single
    expect(lab.counter("draw_calls")).to_have_text(str(single))
    lab.find(".gx-name").get_by_text("Batching").click()
    expect(lab.counter("draw_calls")).to_have_text(str(batched))

    lab.find(".gx-measure").hover()
    for count in 1, 2:  # a double click, whose second half lands on Cancel
        lab.page.mouse.down(click_count=count)
        lab.page.mouse.up(click_count=count)
        expect(lab.find(".gx-cancel")).to_be_visible()
    expect(lab.find(".gx-results .bars")).to_be_visible()
    assert lab.ask("view.results.meta['stopped']") != "interrupted"
    expect(lab.find(".gx-measure")).to_be_focused()
    expect(lab.find(".gx-results .bars")).to_contain_text("Batching")
    draws = lab.ask("view.results.frames.groupby('arm')['draws'].max().to_dict()")
    assert draws == {"baseline": single, "Batching": batched}
    assert lab.ask("view.results.meta['size']") == [240, 160]

    for width, scrolls in (600, False), (300, True):  # 600 is a window of 1024 with its sidebar
        lab.find("").evaluate(f"box => box.style.width = '{width}px'")
        scrolled = lab.find(".gx-results div:has(> table > thead)").evaluate(
            "box => { box.scrollLeft = 999; return box.scrollLeft }"
        )
        assert (scrolled > 0) == scrolls


def test_a_frames_diagram_and_a_results_bars_show_in_an_untrusted_notebook(lab):
    with gx.Renderer(small_scene(), size=(16, 16)) as renderer:
        shown = renderer.frame, make_results({"a": 10, "b": 5}, noise=0), make_sweep()
        bundles = [DisplayFormatter().format(each)[0] for each in shown]
    outputs = [nbformat.v4.new_output("display_data", bundle) for bundle in bundles]
    path = lab.path.with_name("untrusted.ipynb")
    write_notebook(path, [""], outputs)
    with lab.page.context.new_page() as page:
        page.goto(lab.page.url.replace(lab.path.name, path.name))
        for image in ("img[alt^='A diagram']", "img[alt='The speedup chart']"):
            expect(page.locator(image)).to_be_visible()
            assert page.locator(image).evaluate("image => image.naturalWidth") > 800
        assert not page.evaluate(
            "jupyterapp.shell.currentWidget.content.model.cells.get(0).trusted"
        )
        bars = page.locator(".bars td > div > div:first-child")
        whole, half = (bar.bounding_box() for bar in bars.all())
        assert whole["height"] == 18 and half["width"] == pytest.approx(whole["width"] / 2, abs=1)
        assert bars.last.evaluate("bar => getComputedStyle(bar).backgroundColor").startswith(
            "rgba(47"
        )


def test_the_keyboard_reaches_the_camera_and_the_divider(lab):
    explore(lab, "[gx.Batching()], mode='split', size=(160, 90)")
    picture, keys = lab.find("img.renderview-view"), lab.page.keyboard
    home, box = lab.picture(), picture.bounding_box()
    assert lab.find(".gx-right").bounding_box()["y"] >= box["y"] + box["height"]  # it is small
    lab.find(".gx-measure").press("Tab")
    expect(picture).to_be_focused()
    expect(lab.find(".gx-keys")).to_be_visible()
    for key in "ArrowUp", "+":
        with lab.new_picture():
            keys.press(key)
    assert lab.ask("view._navigator._distance / view._navigator._first_distance") == pytest.approx(
        0.8
    )
    lab.find(".gx-reset").press("Enter")
    expect(picture).to_be_focused()  # as the button has gone
    lab.until(lambda: np.array_equal(lab.picture(), home))
    keys.press("[")
    lab.until(lambda: (lab.picture()[:, 72] == 255).all())
    keys.press("Control+ArrowRight")
    lab.until(lambda: lab.picture().shape == (90, 180, 3))


def test_its_size_does_not_depend_on_its_place_in_the_page(lab):
    explore(lab, "")
    sizes = lab.find("img.renderview-view").evaluate(
        """async image => {
            const root = image.closest('.gx-viewport'), sizes = []
            image.parentElement.style.width = '418px'  // and 235.125 high
            for (let eighths = 0; eighths < 8; eighths++) {
                root.style.marginTop = `${eighths / 8}px`
                const [entry] = await new Promise(done => new ResizeObserver(done).observe(image))
                sizes.push(entry.devicePixelContentBoxSize[0].blockSize)
            }
            return sizes
        }"""
    )
    assert sizes == [235] * 8


def test_the_divider_follows_the_pointer_which_also_reads_a_texture(lab):
    explore(lab, "[gx.Batching()], view='draw calls', mode='split', size=(240, 160)")
    lab.drag((0.5, 0.2), (0.25, 0.2))
    lab.until(lambda: (lab.picture()[:, 60] == 255).all())

    with lab.new_picture():
        lab.find(".gx-view select").select_option(label="Texture: normal")
    expect(lab.find(".gx-channel")).to_be_visible()
    lab.find("img.renderview-view").hover(position={"x": 200, "y": 150}, force=True)
    expect(lab.find(".gx-probe > div")).to_have_count(2)

    def probed():
        text = lab.find(".gx-probe > div").first.inner_text()
        return [float(each) for each in re.findall(r"-?\d[\d.e-]*", text)]

    lab.until(lambda: probed()[:2] == pytest.approx((200, 150), abs=1))  # it was the drag's
    assert probed()[2:] == pytest.approx((0, 1, 0), abs=0.01)  # the floor


def test_it_plays_until_paused_and_the_saved_notebook_has_the_last_picture(lab):
    explore(lab, scene="sliding_scene()")
    with lab.new_picture():
        lab.find(".gx-play").click()
        lab.until(lambda: float(lab.find(".gx-clock").inner_text().split()[0]) > 1.5)
        lab.find(".gx-play").click()

    def saved_still():
        lab.command("docmanager:save")
        outputs = nbformat.read(lab.path, as_version=4).cells[0].outputs
        (png,) = (each.data["image/png"] for each in outputs if "image/png" in each.get("data", ()))
        return np.asarray(PIL.Image.open(io.BytesIO(base64.b64decode(png))))

    lab.until(lambda: np.array_equal(saved_still(), lab.picture()))
    still = lab.page.locator(".jp-RenderedImage")
    expect(still).to_be_hidden()  # the live picture stands for it
    lab.page.evaluate(  # also in a host that has other names for its outputs
        "document.querySelectorAll('.jp-OutputArea-child').forEach(each => each.className = '')"
    )
    expect(still).to_be_hidden()
    expect(lab.page.locator(".gx-still")).to_be_hidden()


def test_after_a_reload_it_says_that_it_is_not_saved_and_how_to_save_it(lab):
    def saved(cell):
        lab.command("docmanager:save")
        return str(nbformat.read(lab.path, as_version=4).cells[cell].outputs)

    explore(lab, "[gx.Bundles()], size=(96, 64)")
    lab.until(lambda: "One frame" in saved(0) and lab.find(".gx-unsaved code").count())
    warning = lab.find(".gx-unsaved").first
    expect(warning).to_have_css("display", "none")
    lab.page.reload()
    lab.wait_for_kernel()
    lab.wait_for_rest()
    lab.find(".gx-measure").click()
    expect(lab.find(".gx-results .bars")).to_be_visible()
    expect(warning).to_be_visible()
    assert "Measured: Bundles" not in saved(0)

    lab.run(1, warning.locator("code").inner_text())
    expect(warning).to_be_hidden()
    assert "Measured: Bundles" in saved(1)
    lab.run(1, "pass")


def test_a_slider_changes_its_value_only_when_it_is_moved(lab):
    arguments = "[gx.ShadingRate(threshold=0.1234)], time=0.123, size=(240, 160)"
    explore(lab, arguments, "sliding_scene()")
    state = "view.techniques[0].threshold, view._timeline.time"
    assert lab.ask(f"[{state}]") == [0.1234, 0.123]
    lab.find(".gx-field:visible .noUi-handle").press("ArrowRight")
    lab.until(lambda: lab.ask(f"[{state}]") == [0.124, 0.123])


def test_it_follows_the_width_of_its_cell_and_its_own_handle(lab):
    explore(lab, "")
    wide = lab.picture()
    with lab.new_picture():
        lab.find("").evaluate("box => box.style.width = '500px'")
    # The page may settle in several steps, each with a JPEG on the way to the exact picture.
    lab.until(lambda: share_differing(picture := lab.picture(), rendered(picture)) <= 0.001)
    narrow = lab.picture()
    assert narrow.shape[1] < wide.shape[1]

    with lab.new_picture():
        lab.drag((0.99, 0.99), (0.6, 0.6))
    lab.until(lambda: abs(lab.picture().shape[0] / narrow.shape[0] - 0.6) < 0.03)


def test_running_the_cell_again_leaks_no_gpu_objects(lab):
    explore(lab)
    first = lab.ask("gpu_object_counts()")
    for _ in range(3):
        explore(lab)
    assert lab.ask("gpu_object_counts()") == first
    assert lab.ask("len(gx._notebook.viewport._open)") == 1


def test_it_takes_its_colours_from_the_theme(lab):
    explore(lab)
    light = np.median(lab.screenshot(".gx-side"))
    lab.theme("Dark")
    dark = lab.screenshot(".gx-side")
    lab.theme("Light")
    assert light > 230 and np.median(dark) < 50 and dark.min(axis=-1).max() > 150


def test_at_pixel_ratio_2_it_has_a_pixel_for_each_of_the_screens(open_browser):
    with open_browser(pixel_ratio=2, window=(800, 600)) as lab:
        explore(lab)
        picture = lab.picture()
        assert picture.shape == (320, 480, 3)
        assert_same_image(picture, rendered(picture, pixel_ratio=2))
        expect(lab.find(".gx-source")).to_contain_text("480 \N{MULTIPLICATION SIGN} 320 physical")


FIGURE = """
import numpy as np
import gpuexp as gx
gx.instrument()
import fastplotlib
figure = fastplotlib.Figure(size=(320, 220))
figure[0, 0].add_line(np.sin(np.arange(50, dtype="f4") / 4) * 9, name="<b>wave</b>")
panel = gx.explore(figure)
panel"""


def test_the_live_panel_follows_a_figure_as_it_is_dragged_and_edited(lab):
    lab.run(0, FIGURE)
    image = lab.page.locator(".gx-live img.renderview-view[src^='blob:']")
    panel = lab.page.locator(".gx-live .gx-live-panel")
    expect(panel).to_contain_text("subplot (0, 0)/")
    expect(panel).to_contain_text("canvas readback")  # Only the canvas's own frames have that.
    box, side = image.bounding_box(), lab.page.locator(".gx-live > .widget-html").bounding_box()
    assert side["x"] >= box["x"] + box["width"] and abs(side["y"] - box["y"]) < 40
    assert float(panel.locator("[data-counter=gpu_ms] b").inner_text().replace(",", "")) > 0

    where = "float(figure[0, 0].camera.local.x)"
    before, frames = lab.ask(where), panel.get_attribute("data-frames")
    lab.page.mouse.move(box["x"] + 160, box["y"] + 110)
    lab.page.mouse.down()
    lab.page.mouse.move(box["x"] + 200, box["y"] + 120, steps=4)
    lab.page.wait_for_timeout(50)
    lab.page.mouse.up()
    lab.until(lambda: lab.ask(where) != before)
    expect(panel).not_to_have_attribute("data-frames", frames)

    triangles = panel.locator("[data-counter=triangles] b")
    lab.run(1, "figure[0, 0].add_scatter(np.zeros((20_000, 2), 'f4'), sizes=1);")
    lab.until(lambda: int(triangles.inner_text().replace(",", "")) >= 40_000)
    if folder := os.environ.get("GPUEXP_SCREENSHOTS"):
        lab.page.screenshot(path=f"{folder}/live-panel.png")
    lab.run(1, "panel.close(); figure.canvas.close()")
