"""The worker's loop for a live camera: read packets, decode them, and send the frames that are due."""

import heapq
import time
from collections.abc import Iterable
from typing import Any, NoReturn, Protocol

from edgekde.sources.errors import CaptureError
from edgekde.sources.live.feeds import Arrival, Batch, Feed
from edgekde.sources.live.timing import RateLimit
from edgekde.sources.recent.packets import RAW
from edgekde.sources.recent.ring import Ring
from edgekde.sources.worker.messages import BURST_S, AwaitingKeyFrame, Receiving
from edgekde.sources.worker.sender import RawPicture, Sender

_NOTICE_S = 1.0


class LiveDecoder(Protocol):
    """`intra_only` says that no packet depends on another, as in MJPEG, so that packets may be passed over."""

    intra_only: bool

    def decode(self, packet: Any, time_s: float) -> Iterable[tuple[Any, float]]:
        """The whole frames that this packet completes, in order, each with the time of its own packet."""

    def picture(self, frame: Any) -> RawPicture: ...

    def speed_up(self) -> None:
        """Decoding has fallen behind, and goes on from a key frame."""


def deliver(feed: Feed, decoder: LiveDecoder, fps: float, sender: Sender, ring: Ring) -> NoReturn:
    """Runs until the feed raises.

    Waking up costs more than a small frame's work does, since the processor's caches have gone cold by then. So while
    the picture is quiet, packets are left to gather in the kernel, and are decoded and sent in a burst.
    """
    selector = _DueFrames(decoder, fps, sender, ring)
    woke_s = -BURST_S
    while True:
        batch = feed.read()
        selector.take(batch)
        now_s = time.monotonic()
        in_burst = sender.quiet and not batch.late and now_s - woke_s < BURST_S
        if in_burst and batch.pause_s is None:
            continue
        sender.flush()
        if sender.quiet and batch.pause_s is not None:
            # The time that this burst took counts toward the wait for the next.
            began_s = woke_s if in_burst else now_s
            sender.sleep_while_quiet(began_s + min(batch.pause_s, BURST_S) - now_s)
            woke_s = time.monotonic()


def keep_only(feed: Feed, decoder: LiveDecoder, sender: Sender, ring: Ring) -> NoReturn:
    """For a stream that only clips and large pictures are taken from. Runs until the feed raises."""
    if ring.formats.video.codec == RAW:
        raise CaptureError("its codec is not H.264, H.265 or MJPEG; choose one of those in the camera's settings")
    has_decoded, notice_due_s = False, 0.0
    while True:
        batch = feed.read()
        for arrival in batch.arrivals:
            ring.add_frame(arrival.packet, arrival.time_s, arrival.is_key_frame, arrival.stamp_s)
            # One frame shows that the stream can be played, and whether it has B-frames, which the feed must know.
            has_decoded = has_decoded or bool(list(decoder.decode(arrival.packet, arrival.time_s)))
        if (now_s := time.monotonic()) >= notice_due_s:
            notice_due_s = now_s + _NOTICE_S
            sender.send(Receiving() if has_decoded else AwaitingKeyFrame())
        if batch.pause_s:
            time.sleep(min(batch.pause_s, BURST_S))


class _DueFrames:
    """Adds the frames that are due to the sender, and counts those that were due but gave no picture."""

    def __init__(self, decoder: LiveDecoder, fps: float, sender: Sender, ring: Ring) -> None:
        self._ring = ring
        self._decoder = decoder
        self._sender = sender
        self._rate = RateLimit(fps)
        # A heap of the times of the packets whose frames have not come out of the decoder.
        self._pending_s: list[float] = []
        self._drops = 0
        self._started = False
        self._notice_due_s = 0.0

    def take(self, batch: Batch) -> None:
        first = 0
        if batch.behind:
            first = max((index for index, arrival in enumerate(batch.arrivals) if arrival.is_key_frame), default=0)
        if first:
            self._decoder.speed_up()
        for index, arrival in enumerate(batch.arrivals):
            if self._decoder.intra_only and not self._rate.is_due(arrival.time_s):
                continue
            self._ring.add_frame(arrival.packet, arrival.time_s, arrival.is_key_frame, arrival.stamp_s)
            # A stream is joined between key frames. What comes before the first is no loss.
            self._started |= arrival.is_key_frame
            if self._started:
                heapq.heappush(self._pending_s, arrival.time_s)
            if index >= first:
                self._decode(arrival)
                if batch.late:
                    self._sender.flush()

    def _decode(self, arrival: Arrival) -> None:
        for frame, time_s in self._decoder.decode(arrival.packet, arrival.time_s):
            self._notice_due_s = arrival.time_s + _NOTICE_S
            # Frames come out in order, so any earlier packet was skipped or damaged.
            while self._pending_s and self._pending_s[0] <= time_s:
                pending_s = heapq.heappop(self._pending_s)
                self._drops += pending_s < time_s and self._rate.admits(pending_s)
            if self._rate.admits(time_s):
                picture = self._decoder.picture(frame)
                self._sender.add(picture, time_s, self._drops)
                self._ring.add_picture(picture, time_s)
                self._drops = 0
        if arrival.time_s > self._notice_due_s and not arrival.is_key_frame:
            self._notice_due_s = arrival.time_s + _NOTICE_S
            self._sender.send(AwaitingKeyFrame())
