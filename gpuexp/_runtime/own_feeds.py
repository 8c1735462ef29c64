"""The feeds that belong to one renderer, and not to the scene that arms share."""

import numpy as np

from .._gpu.executor import Executor
from .._shaders.layouts import FRAME_INFO
from ..graph._feed import FRAME, Feed, Feeds
from ..graph._frame import Frame


class OwnFeeds:
    def __init__(self) -> None:
        self.index = 0  # of the next frame
        self.feeds = {FRAME: Feed(np.zeros(1, FRAME_INFO.dtype))}

    def beside(self, scenes: Feeds, frame: Frame, time: float, executor: Executor) -> Feeds:
        """The scene's feeds, with the frame's facts and its parameters at this time."""
        self.feeds[FRAME].write(slice(None), (frame.size, time, self.index, executor.has_previous))
        feeds = {FRAME: self.feeds[FRAME]}
        for name, parameter in frame.parameters.items():
            feed = self.feeds.get(name)
            if feed is None or feed.array.nbytes != parameter.nbytes:
                feed = Feed(np.zeros((1, parameter.nbytes), np.uint8))
            feed.assign(parameter.at(time))
            feeds[name] = feed
        self.feeds = feeds
        return {**scenes, **feeds}
