"""A JupyterLab of the tests' own, on loopback, and Chromium to drive it."""

import base64
import contextlib
import io
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import numpy as np
import PIL.Image

from tests.support import ROOT

PATIENCE_MS = 180_000  # generous, for a machine that is busy with other work

_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
    "docmanager-extension/plugin": {"autosave": False},
}


def find_chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextlib.contextmanager
def jupyter_lab(folder):
    """Yields its address and token. All of its files and settings are kept in `folder`."""
    for name, values in _SETTINGS.items():
        path = folder / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    homes = {
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "IPYTHONDIR": "ipython",
    }
    environment = os.environ | {name: str(folder / path) for name, path in homes.items()}
    environment |= {"JUPYTER_TOKEN": secrets.token_hex(16), "PYTHONPATH": str(ROOT)}
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"),
        *("--ip=127.0.0.1", "--port=0", f"--ServerApp.root_dir={folder}"),
        "--expose-app-in-browser",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    log = folder / "server.log"
    with log.open("w") as file:
        server = subprocess.Popen(command, env=environment, stdout=file, stderr=file)
    try:
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while "is running at" not in log.read_text():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        about = json.loads(next((folder / "runtime").glob("jpserver-*.json")).read_text())
        yield about["url"], about["token"]
    finally:
        server.terminate()
        server.wait(30)


@contextlib.contextmanager
def lab_in_browser(folder):
    """Yields a function that opens a notebook of `folder` in a new browser."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with jupyter_lab(folder) as (url, token), sync_playwright() as playwright:

        @contextlib.contextmanager
        def opened(name, *, window=(1100, 800), pixel_ratio=1):
            # Playwright's emulated ratio does not reach the device-pixel size of a canvas.
            flags = [
                f"--force-device-scale-factor={pixel_ratio}",
                "--window-size={},{}".format(*window),
            ]
            with playwright.chromium.launch(executable_path=find_chromium(), args=flags) as browser:
                context = browser.new_context(no_viewport=True)
                context.grant_permissions(["clipboard-read", "clipboard-write"])
                page = context.new_page()
                page.set_default_timeout(PATIENCE_MS)
                page.goto(f"{url}doc/tree/{name}?token={token}")
                yield Notebook(page, folder / name)

        yield opened


def write_notebook(path, cells, outputs=()):
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = [nbformat.v4.new_code_cell(cell, outputs=list(outputs)) for cell in cells]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)


class Notebook:
    def __init__(self, page, path: Path):
        self.page, self.path = page, path
        self.wait_for_kernel()
        if page.locator("#jp-left-stack").is_visible():
            self.command("application:toggle-left-area")

    def wait_for_kernel(self):
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status"
            " === 'idle'"
        )

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }",
            [name, arguments],
        )

    def run(self, index, source=None):
        """Run a cell, with new text if that is given, and wait for it."""
        self.page.evaluate(
            """([index, source]) => {
                const notebook = jupyterapp.shell.currentWidget.content
                notebook.activeCellIndex = index
                if (source) notebook.activeCell.model.sharedModel.setSource(source)
            }""",
            [index, source],
        )
        self.command("notebook:run-cell")

    def ask(self, expression):
        """The value of a Python expression in the kernel, as JSON gives it."""
        reply = self.page.evaluate(
            """async expression => {
                const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session
                const request = { code: '', silent: true, user_expressions: { answer: expression } }
                return (await kernel.requestExecute(request).done).content.user_expressions.answer
            }""",
            f"__import__('IPython').display.JSON([{expression}])",
        )
        assert reply["status"] == "ok", reply
        return reply["data"]["application/json"][0]

    def theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.wait_for_selector(
            f"body[data-jp-theme-name='JupyterLab {name}']", state="attached"
        )
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def find(self, selector):
        return self.page.locator(f".gx-viewport {selector}")

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while not condition():
            assert time.monotonic() < deadline, self.find(".gx-messages").all_inner_texts()
            self.page.wait_for_timeout(100)

    @contextlib.contextmanager
    def new_picture(self):
        """Waits, at its end, until what was done inside has changed the picture."""
        before = self.picture()
        yield
        self.until(
            lambda: self.page.evaluate(_AT_REST) and not np.array_equal(self.picture(), before)
        )

    def wait_for_rest(self):
        """Until the picture is the lossless one, with a pixel for each of the screen's."""
        self.find("img.renderview-view[src^='blob:']").wait_for()
        self.until(lambda: self.page.evaluate(_AT_REST))

    def counter(self, column):
        return self.find(f"[data-counter={column}] b")

    def picture(self):
        """The pixels of the file that the browser shows."""
        data = base64.b64decode(self.page.evaluate(_PICTURE).partition(",")[2])
        return np.asarray(PIL.Image.open(io.BytesIO(data)).convert("RGB"))

    def drag(self, start, end, *, button="left", release=True):
        """Between two points, given as shares of the picture's width and height."""
        box = self.find("img.renderview-view").bounding_box()
        points = [
            (box["x"] + u * box["width"], box["y"] + v * box["height"]) for u, v in (start, end)
        ]
        self.page.mouse.move(*points[0])
        self.page.mouse.down(button=button)
        self.page.mouse.move(*points[1], steps=4)
        self.page.wait_for_timeout(50)  # moves are sent late, in batches
        if release:
            self.page.mouse.up(button=button)

    def screenshot(self, selector="img.renderview-view"):
        return np.asarray(
            PIL.Image.open(io.BytesIO(self.find(selector).screenshot())).convert("RGB")
        )


_AT_REST = """async () => {
    const image = document.querySelector('.gx-viewport img.renderview-view')
    const width = image.getBoundingClientRect().width * devicePixelRatio
    const type = await fetch(image.src).then(reply => reply.headers.get('content-type'), () => '')
    return type === 'image/png' && Math.abs(image.naturalWidth - width) <= 1
}"""

_PICTURE = """async () => {
    const image = document.querySelector('.gx-viewport img.renderview-view')
    // While the next frame loads, the image can have no size.
    while (!image.complete) await new Promise(resume => setTimeout(resume, 10))
    const canvas = document.createElement('canvas')
    canvas.width = image.naturalWidth
    canvas.height = image.naturalHeight
    canvas.getContext('2d').drawImage(image, 0, 0)
    return canvas.toDataURL()
}"""
