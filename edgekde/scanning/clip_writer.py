"""Writing one clip: by copying packets where that gives the right picture, and else by encoding."""

import io
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from edgekde.events.privacy import Privacy
from edgekde.monitor import CameraSettings
from edgekde.pictures.drawing import to_bgr
from edgekde.pictures.mp4 import SOUND_CODECS, VIDEO_CODECS, Mp4Writer
from edgekde.scanning.timeline import Segment
from edgekde.sources.geometry import Geometry
from edgekde.sources.recordings.packets import Packet, PacketSource, VideoPackets, open_packets
from edgekde.types import InputError, Picture

_TICK_S = Fraction(1, 90_000)
# With no delay, the encoder gives each picture back at once, so the sound that follows it finds the file started.
_X264 = {"preset": "veryfast", "tune": "zerolatency", "crf": "21"}
_AAC_RATE = 48_000
# A twentieth of a second: longer than the jitter of timestamps, and too short to notice as a delay.
_SILENCE = np.zeros((2, _AAC_RATE // 20), np.float32)


class ClipWriter:
    """Takes the packets of `segments`, from a key frame on. If it encodes, pictures before `start_s` are left out."""

    def __init__(
        self, path: Path, segments: Sequence[Segment], camera: CameraSettings, fps: float | None, start_s: float
    ) -> None:
        self._path, self._fps, self._start_s = path, fps, start_s
        self._geometry, self._privacy = camera.geometry, Privacy(camera.privacy.values())
        self._opened = ExitStack()
        self._segment: Segment | None = None
        self._source: PacketSource | None = None
        self._writer: Mp4Writer | None = None
        self._video_encoder: av.VideoStream | None = None
        self._sound_encoder: av.AudioStream | None = None
        self._resampler: av.AudioResampler | None = None
        self._sound_start_s: float | None = None
        self._samples = 0

        encodings, self._has_sound = set[tuple[object, ...]](), False
        self._copies_video = self._geometry == Geometry() and not camera.privacy
        self._copies_sound = True
        for segment in segments:
            with closing(open_packets(segment.path, fps)) as source:
                if isinstance(source, VideoPackets):
                    encodings.add(source.encoding)
                    self._copies_video &= source.video.codec_context.name in VIDEO_CODECS and source.has_true_times
                else:
                    self._copies_video = False
                self._has_sound |= source.sound is not None
                self._copies_sound &= source.sound is not None and source.sound.codec_context.name in SOUND_CODECS
        if len(encodings) > 1:
            self._copies_video = self._copies_sound = False

    def write(self, segment: Segment, packet: Packet) -> None:
        if not self._source or segment is not self._segment:
            self._drain_decoder()
            if self._source:
                self._source.close()
            self._segment, self._source = segment, open_packets(segment.path, self._fps)
            self._resampler = None
        if not packet.is_video:
            self._write_sound(packet)
        elif self._copies_video:
            self._started().write_video(packet.to_av(), packet.time_s)
        else:
            self._encode(self._source.pictures(packet))

    def finish(self) -> None:
        self._drain_decoder()
        if not self._writer:
            raise InputError("none of its frames could be decoded")
        self._encode_sound([None])
        if self._video_encoder:
            for packet in self._video_encoder.encode(None):
                self._writer.write_video(packet, float((packet.pts or 0) * _TICK_S))
        writer, self._writer = self._writer, None
        writer.close()

    def close(self) -> None:
        with suppress(OSError, av.FFmpegError):
            if self._writer:
                self._writer.close()
        if self._source:
            self._source.close()
        self._opened.close()

    def _started(self, first_image: av.VideoFrame | None = None) -> Mp4Writer:
        """The file's writer. It is made at the first picture, since an encoder must know that picture's size."""
        if self._writer:
            return self._writer
        assert self._source
        # Mp4Writer copies its set-up from streams, and a stream needs a container. Nothing is written to this one.
        encoders = self._opened.enter_context(av.open(io.BytesIO(), "w", format="mp4"))
        if first_image:
            rate = Fraction(self._source.fps).limit_denominator(1001)
            video = self._video_encoder = encoders.add_stream("libx264", rate, dict(_X264))
            codec = video.codec_context
            # H.264 in 4:2:0 has no odd sizes.
            codec.width, codec.height = (side + side % 2 for side in (first_image.width, first_image.height))
            codec.time_base = _TICK_S
        else:
            assert isinstance(self._source, VideoPackets)
            video = self._source.video
        if self._has_sound and not self._copies_sound:
            self._sound_encoder = encoders.add_stream("aac", _AAC_RATE)
        if self._video_encoder or self._sound_encoder:
            encoders.start_encoding()
        self._writer = Mp4Writer(self._path, video, self._sound_encoder or self._source.sound)
        return self._writer

    def _drain_decoder(self) -> None:
        if self._source and not self._copies_video:
            self._encode(self._source.pictures(None))

    def _encode(self, pictures: Iterable[tuple[Picture, float]]) -> None:
        for picture, time_s in pictures:
            if time_s < self._start_s:
                continue
            # The encoder wants times that rise.
            self._start_s = time_s + float(_TICK_S)
            image = to_bgr(self._privacy.apply(self._geometry.apply(picture)))
            frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            frame.pts, frame.time_base = round(time_s / _TICK_S), _TICK_S
            writer = self._started(frame)
            assert self._video_encoder
            for packet in self._video_encoder.encode(frame):
                writer.write_video(packet, float((packet.pts or 0) * _TICK_S))

    def _write_sound(self, packet: Packet) -> None:
        if not (self._writer and self._source and self._source.sound):
            return
        if self._copies_sound:
            self._writer.write_sound(packet.to_av(), packet.time_s)
            return
        try:
            frames = self._source.sound.codec_context.decode(packet.to_av())
        except av.FFmpegError:
            return  # A damaged packet of sound is not worth the clip.
        if self._sound_start_s is None:
            self._sound_start_s = packet.time_s
        # The encoder counts samples and knows no gaps, so those are filled to keep the sound in step.
        while (packet.time_s - self._sound_start_s) * _AAC_RATE - self._samples > _SILENCE.shape[1]:
            silence = av.AudioFrame.from_ndarray(_SILENCE, format="fltp", layout="stereo")
            silence.sample_rate = _AAC_RATE
            self._encode_sound([silence])
        # Each segment has a resampler of its own, since their sound may differ, and the encoder takes only one kind.
        self._resampler = self._resampler or av.AudioResampler("fltp", "stereo", _AAC_RATE)
        for frame in frames:
            frame.pts = None
            self._encode_sound(self._resampler.resample(frame))

    def _encode_sound(self, frames: Iterable[av.AudioFrame | None]) -> None:
        if not (self._writer and self._sound_encoder) or self._sound_start_s is None:
            return
        for frame in frames:
            if frame:
                frame.pts, frame.time_base = self._samples, Fraction(1, _AAC_RATE)
                self._samples += frame.samples
            for packet in self._sound_encoder.encode(frame):
                self._writer.write_sound(packet, self._sound_start_s + (packet.pts or 0) / _AAC_RATE)
