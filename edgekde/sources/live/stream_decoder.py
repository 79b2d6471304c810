"""Decoding a camera's packets, with no more work than its pictures need."""

import math
from collections.abc import Iterator
from typing import Any

import av

from edgekde.sources.decoding import Converter, Decoder, as_packet, new_codec, raw_picture
from edgekde.sources.geometry import Geometry
from edgekde.sources.worker.sender import RawPicture
from edgekde.types import Size

# JPEG can be decoded at a half, a quarter or an eighth of its size, for less work. What is left after cropping keeps
# at least these sides, which is enough for detection and the page. A snapshot is decoded again, at full size.
_LEAST_LONG_SIDE, _LEAST_SHORT_SIDE = 640, 240
_MOST_HALVINGS = 3
# Threads cost CPU and a frame of delay each, so a camera gets them only once a single thread has fallen behind.
_THREADS_WHEN_BEHIND = 3
# Far more packets than any decoder holds back.
_REMEMBERED_PACKETS = 64


class StreamDecoder:
    def __init__(self, codec: av.VideoCodecContext | None, geometry: Geometry) -> None:
        self._decoder = Decoder(codec, most_threads=1)
        assert codec is not None
        self._codec = codec
        self._geometry = geometry
        self._converter = Converter()
        self._name = codec.name
        self._halvings = 0
        self._threads = 1
        self._size = Size(0, 0)
        self._count = 0
        self._latest_pts = -math.inf
        self._stamps_step_back = False
        self._times_s = [0.0] * _REMEMBERED_PACKETS
        self.intra_only = bool(codec.codec.intra_only)

    @property
    def reorders(self) -> bool:
        """Whether the stream has B-frames."""
        return not self.intra_only and self._codec.has_b_frames

    def decode(self, packet: av.Packet[Any] | bytes, time_s: float) -> Iterator[tuple[av.VideoFrame, float]]:
        if isinstance(packet, bytes):
            packet = as_packet(packet)
        if packet.pts is not None:
            self._stamps_step_back |= packet.pts < self._latest_pts
            self._latest_pts = packet.pts
        # The decoder hands a packet's `pts` on to its frame, so that is how a frame finds its time again.
        self._count += 1
        packet.pts, packet.dts = self._count, None
        self._times_s[self._count % _REMEMBERED_PACKETS] = time_s
        frames = list(self._decoder.decode(packet))
        if frames and self._name == "mjpeg" and self._choose_halvings():
            frames = list(self._decoder.decode(packet))
        # Some servers stamp B-frames in the order of sending. The newest packet's time is then the only one that rises.
        wrongly_stamped = self.reorders and not self._stamps_step_back
        for frame in frames:
            own_time_s = None if frame.pts is None else self._times_s[frame.pts % _REMEMBERED_PACKETS]
            yield frame, time_s if wrongly_stamped or own_time_s is None else own_time_s

    def picture(self, frame: av.VideoFrame) -> RawPicture:
        picture = raw_picture(self._converter, frame)
        return picture._replace(source_size=self._size) if self._halvings else picture

    def speed_up(self) -> None:
        if self._name in ("h264", "hevc") and self._threads == 1:
            self._threads = _THREADS_WHEN_BEHIND
            self._replace_decoder()

    def _choose_halvings(self) -> bool:
        """Suits the decoder to the size of the JPEG that it has just read. Returns whether that changed it."""
        size = Size(self._codec.coded_width, self._codec.coded_height)
        if size == self._size:
            return False
        self._size = size
        short, long = sorted(self._geometry.size(size))
        halvings = sum(
            long >> times >= _LEAST_LONG_SIDE and short >> times >= _LEAST_SHORT_SIDE
            for times in range(1, _MOST_HALVINGS + 1)
        )
        if halvings == self._halvings:
            return False
        self._halvings = halvings
        self._replace_decoder()
        return True

    def _replace_decoder(self) -> None:
        """A decoder's options are fixed once it is open."""
        old, self._codec = self._codec, new_codec(self._name)
        self._codec.extradata = old.extradata
        self._codec.width, self._codec.height = old.coded_width, old.coded_height
        self._decoder = Decoder(self._codec, self._threads, self._halvings)
