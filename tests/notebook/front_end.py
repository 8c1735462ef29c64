"""Stands in for the browser: it sends a canvas's events, and takes and confirms its frames."""

import asyncio
import io
import re
import time

import numpy as np
import PIL.Image
import pygfx as gfx

import gpuexp as gx
from tests.stage import ball, box, floor, staged

SIZE = (96, 64)


def small_scene(**options):
    colors = ("#d33", "#3d3", "#33d", "#dd3")
    boxes = [
        box(gfx.MeshStandardMaterial(color=color), (index - 1.5, 0, -index / 2), scale=0.8)
        for index, color in enumerate(colors)
    ]
    return staged(floor(), ball(gfx.MeshStandardMaterial(), (0, 1, -3)), *boxes, **options)


def sliding_scene():
    """Its one box crosses the picture in the scene's duration."""
    mover = box(gfx.MeshStandardMaterial(color="#d33"))
    return staged(floor(), mover, animate=lambda time: setattr(mover.local, "x", time / 5 - 1))


class FrontEnd:
    """Make it inside `drive`, which gives the viewport a running loop."""

    def __init__(self, scene=None, *arguments, attach=True, **options):
        self.scene = scene or small_scene()
        self.view = gx.explore(self.scene, *arguments, **{"size": SIZE} | options)
        self.panel, self.canvas = self.view._panel, self.view._canvas
        self.frames = []  # the type and the pixels of each
        self.confirms = True
        self.canvas.send = self._take
        if attach:
            self.canvas._has_visible_views = True
            self.resize(*SIZE)

    def _take(self, message, buffers):
        image = PIL.Image.open(io.BytesIO(buffers[0]))
        assert message["mimetype"] == f"image/{image.format.lower()}"
        self.frames.append((image.format, np.asarray(image)))
        if self.confirms:
            feedback = {"index": message["index"], "timestamp": 0, "localtime": 0}
            asyncio.get_running_loop().call_soon(setattr, self.canvas, "_frame_feedback", feedback)

    def send(self, kind, x=0, y=0, **more):
        event = {"type": kind, "x": x, "y": y, "button": 1, "buttons": [], "modifiers": []}
        self.canvas._rfb_handle_msg(self.canvas, event | more, [])

    def resize(self, width, height, ratio=1):
        physical = {"pwidth": round(width * ratio), "pheight": round(height * ratio)}
        self.send("resize", width=width, height=height, ratio=ratio, **physical)

    def drag(self, start, end, **more):
        self.send("pointer_down", *start, **more)
        self.send("pointer_move", *end, **more)
        self.send("pointer_up", *end, **more)

    def control(self, description, technique=0):
        widgets = self.panel.switches.children[technique].children
        return next(each for each in widgets if each.description == description)

    def choose(self, description, label, technique=0):
        self.control(description, technique).label = label

    def counter(self, column):
        found = re.search(
            rf'data-counter="{column}".*?<b>([\d,.]+)', self.panel.counters.value, re.S
        )
        return float(found[1].replace(",", ""))

    async def rest(self):
        """The lossless picture that ends whatever is going on."""
        before = len(self.frames)
        await until(lambda: len(self.frames) > before and self.frames[-1][0] == "PNG")
        return self.frames[-1][1]

    def expected(self, techniques=(), size=SIZE, **options):
        return gx.render(self.scene, techniques, size=size, **options)[..., :3]


async def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        await asyncio.sleep(0.003)


def drive(test):
    """Runs an async test in a loop of its own."""

    def run(*arguments, **options):
        asyncio.run(test(*arguments, **options))

    run.__wrapped__, run.__name__ = test, test.__name__
    return run
