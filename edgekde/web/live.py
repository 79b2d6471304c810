"""The live picture. A frame is drawn only if a request is waiting for it, and once for all who wait."""

import asyncio
import json
import time
from contextlib import suppress
from typing import NamedTuple

from edgekde.pictures import drawing
from edgekde.pipeline import Step
from edgekde.types import Box, Image
from edgekde.web.journal import set_aside

MAX_SIDE = 960
MAX_FPS = 12
_MAX_BOXES = 24
_PATIENCE_S = 2.0


class Rendering(NamedTuple):
    """The page draws the boxes, so that they stay sharp. `about` gives them, as ASCII JSON."""

    jpeg: bytes
    about: str


class LiveView:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._next: asyncio.Future[Rendering] | None = None
        self._wanted = False
        self._due_s = 0.0

    async def next(self) -> Rendering | None:
        """None if the camera gives no frame for a while."""
        if self._next is None:
            self._next, self._wanted = self._loop.create_future(), True
        with suppress(asyncio.TimeoutError):
            return await asyncio.wait_for(asyncio.shield(self._next), _PATIENCE_S)
        return None

    def offer(self, step: Step) -> None:
        """On the camera's thread, which does none of the drawing."""
        if self._wanted and (now_s := time.monotonic()) >= self._due_s:
            self._wanted, self._due_s = False, now_s + 1 / MAX_FPS
            with suppress(RuntimeError):  # The server has just stopped.
                self._loop.call_soon_threadsafe(self._render, step, step.mask.copy())

    def _render(self, step: Step, mask: Image) -> None:
        waiting, self._next = self._next, None
        assert waiting
        picture = step.frame.picture
        image = drawing.to_bgr(picture, drawing.fitted(picture.size, MAX_SIDE))
        drawing.draw_mask(image, mask)
        boxes = [(blob.box, None) for blob in step.observation.blobs] + list(set_aside(step))
        about = {"boxes": [{"box": _rounded(box), "reason": reason} for box, reason in boxes[:_MAX_BOXES]]}
        waiting.set_result(Rendering(drawing.encode_jpeg(image), json.dumps(about)))


def _rounded(box: Box) -> list[float]:
    return [round(edge, 4) for edge in box]
