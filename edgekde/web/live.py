"""The live picture. A frame is drawn only if a request is waiting for it, and once for all who wait."""

import asyncio
import json
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from edgekde.monitor import Outcome
from edgekde.pictures import drawing

MAX_SIDE = 960
MAX_FPS = 12
_MAX_BOXES = 24
# Long enough for a camera that sends a picture every few seconds.
_PATIENCE_S = 4.0


class LiveFrame:
    """One frame, in each of the forms that a request may want."""

    def __init__(self, outcome: Outcome) -> None:
        self._outcome = outcome

    @cached_property
    def clean_jpeg(self) -> bytes:
        return drawing.encode_jpeg(drawing.to_bgr(self._outcome.frame.picture))

    @cached_property
    def tinted_jpeg(self) -> bytes:
        picture = self._outcome.frame.picture
        image = drawing.to_bgr(picture, drawing.fitted(picture.size, MAX_SIDE))
        drawing.draw_mask(image, self._outcome.mask)
        return drawing.encode_jpeg(image)

    @cached_property
    def boxes_json(self) -> str:
        """The page draws the boxes itself, so that they stay sharp."""
        boxes = [(blob.box, None) for blob in self._outcome.observation.blobs] + list(self._outcome.set_aside())
        return json.dumps(
            [{"box": [round(edge, 4) for edge in box], "reason": reason} for box, reason in boxes[:_MAX_BOXES]]
        )


class LiveView:
    """`request_frame` asks the camera for its next frame, which then comes to `offer`."""

    def __init__(self, loop: asyncio.AbstractEventLoop, request_frame: Callable[[], None]) -> None:
        self._loop, self._request_frame = loop, request_frame
        self._next: asyncio.Future[LiveFrame] | None = None
        self._wanted = False
        self._due_s = 0.0

    async def next(self) -> LiveFrame | None:
        """None if the camera gives no frame for a while."""
        if self._next is None:
            self._next = self._loop.create_future()
            self._loop.call_later(self._due_s - time.monotonic(), self._want_frame)
        with suppress(TimeoutError):
            return await asyncio.wait_for(asyncio.shield(self._next), _PATIENCE_S)
        return None

    def offer(self, outcome: Outcome) -> None:
        """On the listener's thread, which does none of the drawing."""
        if self._wanted:
            self._wanted, self._due_s = False, time.monotonic() + 1 / MAX_FPS
            with suppress(RuntimeError):  # The server has just stopped.
                self._loop.call_soon_threadsafe(self._hand_over, outcome)

    def _want_frame(self) -> None:
        self._wanted = True
        self._request_frame()

    def _hand_over(self, outcome: Outcome) -> None:
        waiting, self._next = self._next, None
        assert waiting
        waiting.set_result(LiveFrame(outcome))
