"""From a camera's packets to the parts of a clip. This runs in the clip's own process."""

import io
import math
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

import av

from edgekde.history.clip_job import Chunk, ClipJob, write_chunk
from edgekde.pictures.mp4 import VIDEO_CODECS, Mp4Writer
from edgekde.sources.decoding import as_packet
from edgekde.sources.geometry import Geometry
from edgekde.sources.recent.decoding import PacketDecoder
from edgekde.sources.recent.packets import Formats, Kind, Packet, Track

# Sound that has been silent for this long as a part begins is left out of it.
_SOUND_GONE_S = 2.0
# An MP4's first box only names its kind, and is smaller than this. It is held back until there is something to play.
_HEADER_BYTES = 256


def write_clip(job: ClipJob, packets: Iterator[Packet], output: IO[bytes]) -> None:
    """Copies H.264 and H.265. Anything else is encoded, as is a picture that must be hidden in part, or turned."""
    header, first = next(packets, None), next(packets, None)
    if not (header and first):
        return
    video, sound = Formats.from_packet(header)
    packets = chain([first], packets)
    must_hide = any(until_s >= first.time_s for _, until_s in job.hidden)
    if must_hide or job.geometry != Geometry() or video.codec not in VIDEO_CODECS:
        # NumPy and OpenCV would double the memory that copying takes.
        from edgekde.history.clip_encoding import encode

        packets, video = encode(job, video, packets), Track("h264")
    _write_parts(job, video, sound if job.sound else None, packets, output)


def _write_parts(job: ClipJob, video: Track, sound: Track | None, packets: Iterator[Packet], output: IO[bytes]) -> None:
    part: _Part | None = None
    sound_s = math.inf
    for packet in packets:
        is_due = not part or packet.time_s - part.start_s >= job.part_s or part.size_bytes >= job.part_bytes
        if is_due and packet.kind == Kind.KEY_FRAME and (template := _video_template(video, packet)):
            if part:
                part.writer.close()
            has_sound = sound and packet.time_s - sound_s < _SOUND_GONE_S
            sound_template = _sound_template(sound) if sound and has_sound else None
            part = _Part(part.number + 1 if part else 0, packet.time_s, template, sound_template, output)
        if packet.kind == Kind.SOUND:
            sound_s = packet.time_s
        if part:
            part.add(packet)
    if part:
        part.writer.close()


class _Part:
    """One MP4. To its writer it is a file, but what is written goes to the daemon."""

    def __init__(
        self, number: int, start_s: float, video: av.VideoStream, sound: av.AudioStream | None, output: IO[bytes]
    ) -> None:
        self.number, self.start_s, self.size_bytes = number, start_s, 0
        self._output = output
        self._latest_s = start_s
        self._position = 0
        self._unsent: bytes | None = b""
        self.writer = Mp4Writer(self, video, sound, crash_safe=True)

    def add(self, packet: Packet) -> None:
        self.size_bytes += len(packet.data)
        if packet.kind == Kind.SOUND:
            self.writer.write_sound(as_packet(packet.data), packet.time_s)
        else:
            self.writer.write_video(as_packet(packet.data, packet.kind == Kind.KEY_FRAME), packet.time_s)
            self._latest_s = packet.time_s

    def write(self, data: bytes) -> int:
        offset, self._position = self._position, self._position + len(data)
        whole = data
        if self._unsent is not None:
            offset, whole = 0, self._unsent[:offset] + data
            self._unsent = whole if len(whole) < _HEADER_BYTES else None
        if self._unsent is None:
            write_chunk(self._output, Chunk(self.number, offset, self.start_s, self._latest_s, whole))
        return len(data)

    def seek(self, offset: int, whence: int = 0) -> int:
        assert whence == io.SEEK_SET
        self._position = offset
        return offset

    def tell(self) -> int:
        return self._position


def _video_template(track: Track, key_frame: Packet) -> av.VideoStream | None:
    """None if the key frame is damaged. Only decoding it tells the size of the picture for sure."""
    decoder = PacketDecoder(track)
    for frame, _ in chain(decoder.decode(key_frame), decoder.decode(None)):
        template: av.VideoStream = _template(track, width=frame.width, height=frame.height)
        return template
    return None


def _sound_template(track: Track) -> av.AudioStream:
    template: av.AudioStream = _template(track, sample_rate=track.sample_rate, layout=f"{track.channels}c")
    return template


def _template(track: Track, **properties: Any) -> Any:
    """A stream like the camera's. In PyAV, only a stream that is copied from another takes a header of our own."""
    blank = av.open(io.BytesIO(), "w", format="mp4").add_stream(track.codec)
    container = av.open(io.BytesIO(), "w", format="null")
    stream = container.add_stream_from_template(blank, opaque=True)
    for name, value in {**properties, "extradata": bytes.fromhex(track.extradata) or None}.items():
        setattr(stream.codec_context, name, value)
    container.start_encoding()
    return stream
