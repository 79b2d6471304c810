"""Encoding a clip whose packets cannot be copied. This runs in the clip's own process."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain

import av

from edgekde.events.privacy import Privacy
from edgekde.history.clip_job import ClipJob
from edgekde.pictures import drawing
from edgekde.sources.decoding import Converter
from edgekde.sources.live.timing import RateLimit
from edgekde.sources.recent.decoding import PacketDecoder
from edgekde.sources.recent.packets import RAW, Kind, Packet, Track, unpack_picture
from edgekde.types import Picture, Size

# The work grows with the pixels, and a board must keep up with the camera on one core.
MAX_SIDE = 1280
# With no delay in the encoder, a crash loses only the last second. The quality is about that of a camera's own stream.
_X264 = {"preset": "superfast", "tune": "zerolatency", "crf": "24", "threads": "1"}
# A player seeks, and a long clip is cut, only at key frames.
_KEY_FRAME_INTERVAL_S = 2
_TICK_S = Fraction(1, 90_000)


def encode(job: ClipJob, track: Track, packets: Iterator[Packet]) -> Iterator[Packet]:
    """H.264 with the picture turned, cropped and hidden as the job says. Sound passes through."""
    encoder, rate, converter = _Encoder(job), RateLimit(job.fps), Converter()
    decoder = None if track.codec == RAW else PacketDecoder(track)
    # The pre-roll is never cut short, so it begins with the frame before its time.
    earliest_s = job.since_s - 1 / job.fps
    for packet in chain(packets, [None]):
        if packet and packet.kind == Kind.SOUND:
            yield packet
        elif decoder:
            for frame, time_s in decoder.decode(packet):
                if time_s >= earliest_s and rate.admits(time_s):
                    yield from encoder.encode(converter.picture(frame), time_s)
        elif packet and rate.admits(packet.time_s):
            yield from encoder.encode(unpack_picture(packet.data), packet.time_s)


class _Encoder:
    def __init__(self, job: ClipJob) -> None:
        self._job = job
        self._codec: av.VideoCodecContext | None = None
        self._hidden = job.hidden
        self._privacy = self._make_privacy()

    def encode(self, picture: Picture, time_s: float) -> Iterator[Packet]:
        """Later pictures are scaled to the size of the first."""
        if any(until_s < time_s for _, until_s in self._hidden):
            self._hidden = [(area, until_s) for area, until_s in self._hidden if until_s >= time_s]
            self._privacy = self._make_privacy()
        picture = self._privacy.apply(self._job.geometry.apply(picture))
        codec = self._codec = self._codec or self._open(drawing.fitted(picture.size, MAX_SIDE))
        frame = av.VideoFrame.from_ndarray(drawing.to_bgr(picture, Size(codec.width, codec.height)), format="bgr24")
        frame.pts, frame.time_base = round(time_s / _TICK_S), _TICK_S
        for packet in codec.encode(frame):
            yield Packet(Kind.KEY_FRAME if packet.is_keyframe else Kind.OTHER_FRAME, time_s, bytes(packet))

    def _make_privacy(self) -> Privacy:
        return Privacy(area for area, _ in self._hidden)

    def _open(self, size: Size) -> av.VideoCodecContext:
        codec = av.CodecContext.create("libx264", "w")
        assert isinstance(codec, av.VideoCodecContext)
        # H.264 in 4:2:0 has no odd sizes.
        codec.width, codec.height = (side + side % 2 for side in size)
        codec.pix_fmt, codec.time_base = "yuv420p", _TICK_S
        codec.framerate = Fraction(self._job.fps).limit_denominator(1001)
        codec.options = {**_X264, "g": str(round(_KEY_FRAME_INTERVAL_S * self._job.fps))}
        return codec
