"""Turns a frame into a picture of one atlas layer, with its regions outlined."""

import numpy as np
import PIL.Image
import PIL.ImageDraw

from ..._engine.cards.tasks import CardVariant
from ..._engine.graph.frame import Frame
from ..._engine.ir.draws import Binding
from ..._engine.ir.resources import Format, Image, Read, Target, Write
from ..._engine.ir.schedule import FINAL
from ..._engine.ir.tasks import REGION_COLORS, RenderTask, pixel_task
from ..._engine.ir.uniforms import Block
from ..._engine.shaderlib.program import Program
from ..._errors import ArgumentError


def atlas_layers(frame: Frame) -> list[RenderTask]:
    """The passes that draw a layer of an atlas, in order. There are none without `TaskAtlas`."""
    return [task for task in frame.tasks if isinstance(task, RenderTask) and task.regions]


def show_layer(frame: Frame, index: int) -> Frame:
    """The passes after that layer's are no longer needed, and so are culled."""
    layers = atlas_layers(frame)
    if not 0 <= index < len(layers):
        valid = f"they run from 0 to {len(layers) - 1}" if layers else "this frame has none"
        raise ArgumentError(f"there is no atlas layer {index}; {valid}")
    write = layers[index].attachments[0]
    assert isinstance(write, Write) and isinstance(write.resource, Target)
    size = np.array(write.resource.size)
    scale = (frame.picture_size / size).min()
    corner = (frame.picture_size - size * scale) // 2

    outlines = PIL.Image.new("RGBA", frame.picture_size)
    pen = PIL.ImageDraw.Draw(outlines)
    for kind, x, y, width, height in layers[index].regions:
        low, high = np.rint(corner + np.array([(x, y), (x + width, y + height)]) * scale)
        box = *low, *np.maximum(high - 1, low)
        pen.rectangle(box, outline=REGION_COLORS[kind], width=max(round(frame.pixel_ratio), 1))
    bindings: dict[str, Binding] = {
        "layer": Read(write.resource.name, write.layer),
        "outlines": Image(np.asarray(outlines), Format.RGBA8),
        "placement": Block(np.array([*corner, scale, 0], np.float32).tobytes()),
    }
    image = Target(FINAL, frame.picture_size, Format.RGBA8)
    view = pixel_task("atlas_view", Program(CardVariant.ATLAS_VIEW), image, bindings)
    return frame._with_tasks((*frame.tasks, view))
