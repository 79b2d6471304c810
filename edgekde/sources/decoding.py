"""From packets to pictures, for files and cameras alike."""

from collections.abc import Iterator, Sequence
from typing import Any

import av
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from edgekde.sources.worker.sender import Plane, RawPicture
from edgekde.types import MAX_SIDE, Image, InputError, Picture, Size, check_size

# Keeps a forged header from claiming gigabytes. The margin covers FFmpeg's row alignment.
DECODER_LIMITS = {"max_pixels": str(MAX_SIDE * (MAX_SIDE + 64))}
# Further threads cost CPU, memory and a frame of delay each, so only pictures too large for one core get them.
_ONE_THREAD_PIXELS = 1280 * 960

_PLANAR = frozenset(f"yuv{j}{layout}p" for j in ("", "j", "a") for layout in (420, 422, 444, 440, 411))


class Decoder:
    """Gives whole pictures only. Damage spreads as a grey smear until the next key frame, so all that is withheld.

    `halvings` says how many times to halve the size of each picture, which only JPEG's decoder can do.
    """

    def __init__(self, codec: av.VideoCodecContext | None, most_threads: int, halvings: int = 0) -> None:
        if codec is None:
            raise InputError("its video codec is not one that FFmpeg can decode")
        self._codec = codec
        if self._codec.width and self._codec.height:
            check_size(self._codec.width, self._codec.height)
        # JPEG's decoder fills a torn picture with grey unless told to fail. Others mark the frame, and would fail on
        # the harmless oddities of real cameras and trimmed files.
        strictness = "explode" if self._codec.name == "mjpeg" else "crccheck"
        self._codec.options = {**DECODER_LIMITS, "err_detect": strictness, "lowres": str(halvings)}
        self._codec.thread_type = "AUTO"
        self._codec.thread_count = most_threads if self._codec.width * self._codec.height > _ONE_THREAD_PIXELS else 1
        self._is_hevc = codec.name == "hevc"
        self._started = False
        self._first_pts: int | None = None
        self._frames_owed = 0
        self._smeared = False
        self.faults = 0

    def decode(self, packet: av.Packet[Any] | None) -> Iterator[av.VideoFrame]:
        """None drains the decoder."""
        if packet is not None:
            if packet.is_corrupt:
                self._note_fault()
                return
            # Streams are joined, and recordings cut, between key frames. That is no fault.
            if not self._started:
                if not packet.is_keyframe:
                    return
                self._started, self._first_pts = True, packet.pts
            if self._first_pts is not None and packet.pts is not None and not packet.is_discard:
                self._frames_owed += packet.pts >= self._first_pts
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            self._note_fault()
            return
        self._frames_owed -= len(frames)
        # H.265's decoder passes over a packet that it cannot parse. Others may rightly take two packets for a frame.
        if packet is None and self._frames_owed > 0 and self._is_hevc:
            self.faults += 1
        for frame in frames:
            if frame.is_corrupt:
                self._note_fault()
            elif frame.key_frame or not self._smeared:
                self._smeared = False
                yield frame

    def _note_fault(self) -> None:
        self.faults += 1
        self._smeared = True


class Converter:
    """Makes Pictures of decoded frames. 8-bit planar YUV and grey are not copied."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()

    def picture(self, frame: av.VideoFrame) -> Picture:
        planes, full_range = self.planes(frame)
        luma, *chroma = map(_view, planes)
        return Picture(luma, (chroma[0], chroma[1]) if chroma else None, full_range)

    def planes(self, frame: av.VideoFrame) -> tuple[Sequence[VideoPlane], bool]:
        """Luma and any chroma, and whether their range is full."""
        check_size(frame.width, frame.height)
        layout = frame.format
        full_range = frame.color_range == ColorRange.JPEG or layout.name.startswith("yuvj")
        if layout.name in _PLANAR:
            return frame.planes[:3], full_range
        rgb = layout.is_rgb or layout.has_palette
        grey = not rgb and len(layout.components) < 3
        full_range = frame.color_range != ColorRange.MPEG if grey else rgb or full_range
        if layout.name != "gray":
            levels = ColorRange.JPEG if full_range else ColorRange.MPEG
            frame = self._reformatter.reformat(
                frame,
                format="gray" if grey else "yuv420p",
                interpolation="AREA",
                src_color_range=levels,
                dst_color_range=levels,
                dst_colorspace=Colorspace.ITU601 if rgb else None,
                threads=1,
            )
        return frame.planes[: 1 if grey else 3], full_range


def raw_picture(converter: Converter, frame: av.VideoFrame) -> RawPicture:
    planes, full_range = converter.planes(frame)
    rows = [Plane(memoryview(plane), plane.width, plane.height, plane.line_size) for plane in planes]
    return RawPicture(rows, full_range, Size(frame.width, frame.height))


def new_codec(name: str) -> av.VideoCodecContext:
    codec = av.CodecContext.create(name, "r")
    assert isinstance(codec, av.VideoCodecContext)
    return codec


def as_packet(data: bytes, is_key_frame: bool = True) -> av.Packet[Any]:
    # A packet that FFmpeg allocates has the zeroed margin that its decoders read into.
    packet: av.Packet[Any] = av.Packet(len(data))
    packet.update(data)
    packet.is_keyframe = is_key_frame
    return packet


def _view(plane: VideoPlane) -> Image:
    # NumPy would be a quarter of a live camera's memory, and only recordings come this way.
    import numpy as np

    step = plane.line_size
    rows: Image = np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), 0, (abs(step), 1))
    # Some codecs store the bottom row first.
    return rows if step > 0 else rows[::-1]
