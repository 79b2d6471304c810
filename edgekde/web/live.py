"""The live picture. A frame is drawn only if a request is waiting for it, and once for all who wait."""

import asyncio
import json
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from edgekde.monitor import Outcome
from edgekde.pictures import drawing
from edgekde.types import Box

MAX_SIDE = 960
MAX_FPS = 12
_MAX_BOXES = 24
_PATIENCE_S = 2.0


class Rendering(NamedTuple):
    """The page draws the boxes, so that they stay sharp. `about` gives them, as ASCII JSON."""

    jpeg: bytes
    about: str


class LiveView:
    """`request_frame` asks the camera for its next frame, which then comes to `offer`."""

    def __init__(self, loop: asyncio.AbstractEventLoop, request_frame: Callable[[], None]) -> None:
        self._loop, self._request_frame = loop, request_frame
        self._next: asyncio.Future[Rendering] | None = None
        self._wanted = False
        self._due_s = 0.0

    async def next(self) -> Rendering | None:
        """None if the camera gives no frame for a while."""
        if self._next is None:
            self._next = self._loop.create_future()
            self._loop.call_later(self._due_s - time.monotonic(), self._want_frame)
        with suppress(asyncio.TimeoutError):
            return await asyncio.wait_for(asyncio.shield(self._next), _PATIENCE_S)
        return None

    def offer(self, outcome: Outcome) -> None:
        """On the listener's thread, which does none of the drawing."""
        if self._wanted:
            self._wanted, self._due_s = False, time.monotonic() + 1 / MAX_FPS
            with suppress(RuntimeError):  # The server has just stopped.
                self._loop.call_soon_threadsafe(self._render, outcome)

    def _want_frame(self) -> None:
        self._wanted = True
        self._request_frame()

    def _render(self, outcome: Outcome) -> None:
        waiting, self._next = self._next, None
        assert waiting
        picture = outcome.frame.picture
        image = drawing.to_bgr(picture, drawing.fitted(picture.size, MAX_SIDE))
        drawing.draw_mask(image, outcome.mask)
        boxes = [(blob.box, None) for blob in outcome.observation.blobs] + list(outcome.set_aside())
        about = {"boxes": [{"box": _rounded(box), "reason": reason} for box, reason in boxes[:_MAX_BOXES]]}
        waiting.set_result(Rendering(drawing.encode_jpeg(image), json.dumps(about)))


def _rounded(box: Box) -> list[float]:
    return [round(edge, 4) for edge in box]
