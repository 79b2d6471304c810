"""A recording as packets that are still encoded, for cutting clips. Their times match those of its frames."""

import os
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av

from edgekde.sources.decoding import Converter
from edgekde.sources.recordings.folders import FOLDER_FPS, ImageFolder
from edgekde.sources.recordings.videos import VideoFile, read_image, upright
from edgekde.types import InputError, Picture

_TICK_S = Fraction(1, 90_000)
# Files store sound at most a second or so from its pictures. Sound that is further off lies across a jump of the clock.
_MAX_SOUND_OFFSET_S = 5.0


class Packet(NamedTuple):
    """Plain data, so that it outlives its file and can go into more than one clip. `time_s` is when it is played."""

    data: bytes
    time_s: float
    is_video: bool = True
    is_key: bool = True
    duration_s: float = 0.0

    def to_av(self) -> av.Packet[Any]:
        # A packet that FFmpeg allocates has the zeroed margin that its decoders read into.
        packet: av.Packet[Any] = av.Packet(len(self.data))
        packet.update(self.data)
        packet.time_base, packet.is_keyframe = _TICK_S, self.is_key
        packet.pts = packet.dts = round(self.time_s / _TICK_S)
        packet.duration = round(self.duration_s / _TICK_S)
        return packet


class VideoPackets(VideoFile):
    """Use one to read packets, and a fresh one to decode each run of them."""

    def __init__(self, path: Path, fps: float | None = None) -> None:
        super().__init__(path, fps, cores=1)
        self.video = self._stream
        self.sound = next((stream for stream in self._container.streams.audio if stream.codec_context), None)
        self._converter = Converter()
        self._latest_s = 0.0

    @property
    def has_true_times(self) -> bool:
        """False if frames are stored out of order, and the file does not say when each is shown."""
        return not self.video.codec_context.has_b_frames or (self.has_timestamps and not self._has_only_dts)

    @property
    def encoding(self) -> tuple[object, ...]:
        """The packets of two files can share one clip if this is the same for both."""
        video, sound = self.video.codec_context, self.sound.codec_context if self.sound else None
        of_sound = (sound.name, sound.sample_rate, sound.channels, sound.extradata) if sound else ()
        return video.name, video.width, video.height, video.extradata, *of_sound

    def packets(self) -> Iterator[Packet]:
        clock, has_started = self._make_clock(), False
        for packet in self._demuxer.demux(self.video, *filter(None, [self.sound])):
            is_video, tick_s = packet.stream_index == self.video.index, float(packet.time_base or 0)
            has_started |= is_video and packet.is_keyframe
            if not has_started:
                continue
            decoded_s, shown_s = (None if ticks is None else ticks * tick_s for ticks in (packet.dts, packet.pts))
            if shown_s is None or self._has_only_dts:
                shown_s = decoded_s
            if shown_s is None or not self.has_timestamps:
                if is_video:
                    yield Packet(bytes(packet), clock.time_s(None), is_key=packet.is_keyframe)
                continue
            # The clock finds jumps in the times of decoding, which are in order. The first few lie before the start.
            if (
                is_video
                and decoded_s is not None
                and (clock.latest_s is not None or decoded_s >= (clock.origin_s or 0))
            ):
                clock.time_s(decoded_s)
            time_s = shown_s - (clock.origin_s or 0)
            if is_video or abs(time_s - (clock.latest_s or 0)) < _MAX_SOUND_OFFSET_S + 1 / self.fps:
                yield Packet(bytes(packet), time_s, is_video, packet.is_keyframe, (packet.duration or 0) * tick_s)

    def pictures(self, packet: Packet | None) -> Iterator[tuple[Picture, float]]:
        """The upright pictures that a packet of video completes, with their times. None drains the decoder."""
        for frame in self._decoder.decode(packet.to_av() if packet else None):
            ticks = frame.pts if self.has_true_times else frame.dts
            self._latest_s = self._latest_s + 1 / self.fps if ticks is None else float(ticks * _TICK_S)
            yield upright(frame).apply(self._converter.picture(frame)), self._latest_s


class ImagePackets(ImageFolder):
    """A folder of images in the same form. Each packet holds only the name of an image."""

    sound = None

    def packets(self) -> Iterator[Packet]:
        return (Packet(os.fsencode(name), index / self.fps) for index, name in enumerate(self._names))

    def pictures(self, packet: Packet | None) -> Iterator[tuple[Picture, float]]:
        try:
            if packet:
                yield read_image(self._path / os.fsdecode(packet.data)), packet.time_s
        except InputError:
            return  # Whoever reads the folder's frames reports a bad image.


PacketSource = VideoPackets | ImagePackets


def open_packets(path: Path, fps: float | None) -> PacketSource:
    return ImagePackets(path, fps or FOLDER_FPS) if path.is_dir() else VideoPackets(path, fps)
