"""Video and image files, through PyAV."""

import os
import stat
import struct
from collections.abc import Generator
from itertools import chain
from pathlib import Path

import av
from av.container import InputContainer
from av.sidedata.sidedata import SideDataContainer

from edgekde.sources.decoding import DECODER_LIMITS, Converter, Decoder
from edgekde.sources.geometry import Geometry
from edgekde.sources.recordings.clock import Clock, check_rate, longest_gap_s
from edgekde.sources.recordings.demuxing import Demuxer
from edgekde.sources.recordings.truncation import is_cut_short
from edgekde.types import Frame, InputError, Picture

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
# Only for finding the videos in a folder. A file's content, not its name, decides how it is read.
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".vob"),
    *(".flv", ".asf", ".wmv", ".ogv", ".mxf", ".nut", ".dv", ".dav", ".ivf", ".y4m"),
    *(".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg"),
)

# Formats that hold their own pictures. Playlists, which name other files and hosts, are not among them; nor is
# the demuxer that would render any text file as a video.
_VIDEO_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,nut,dv,dhav,ivf,gif,apng,yuv4mpegpipe,"
    "h264,hevc,obu,m4v,mpegvideo,mjpeg,mpjpeg,jpeg_pipe"
)
_IMAGE_FORMATS = "jpeg_pipe,mjpeg,png_pipe,bmp_pipe,tiff_pipe,webp_pipe,pgm_pipe,ppm_pipe"
_OPTIONS = {"protocol_whitelist": "file", **DECODER_LIMITS}
# Each decoding thread needs memory for its own pictures, and a Pi has no more cores than this.
_MAX_THREADS = 4
# Up to this size, one decoding thread should keep up with the detector, so more would only wait.
_LEAST_THREADED_PIXELS = 800 * 600
_USUAL_FPS = 25.0
_FASTEST_CAMERA_FPS = 240
# Streams with no container, and so no timestamps. Any rate that they state is often only the encoder's default.
_BARE_FORMATS = ("h264", "hevc", "m4v", "mpegvideo", "obu", "mjpeg", "mpjpeg", "jpeg_pipe")


def _open(path: Path, formats: str, noun: str, **options: str) -> InputContainer:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path} is not a regular file")
        if not status.st_size:
            raise InputError(f"{path} is empty")
        with path.open("rb") as file:
            # FFmpeg gets a descriptor's name: it would read `a:b.mp4` as a protocol and `%d.png` as a pattern.
            container = av.open(
                f"/dev/fd/{file.fileno()}",
                options={"format_whitelist": formats, **_OPTIONS, **options},
            )
    except FileNotFoundError:
        raise InputError(f"{path}: no such file or folder") from None
    except av.FFmpegError:
        if is_cut_short(path):
            raise InputError(f"{path} is cut short, and cannot be read without its end") from None
        raise InputError(f"{path} is not {noun}, or is damaged or cut short") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    return container


def upright(frame: av.VideoFrame) -> Geometry:
    """Phones store the picture as the sensor saw it, with a matrix that says how to show it."""
    # `frame.side_data` would tie the frame into a cycle, and keep its pixels until the next collection.
    matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if matrix is None:
        return Geometry()
    a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix))
    mirrored = a * d < b * c
    if mirrored:
        a = -a
    rotate = (0 if a >= 0 else 180) if abs(a) >= abs(b) else (90 if b > 0 else 270)
    return Geometry(rotate, "horizontal" if mirrored else "none")


def read_image(path: Path) -> Picture:
    with _open(path, _IMAGE_FORMATS, "an image") as container:
        try:
            decoder = Decoder(container.streams.video[0].codec_context, most_threads=1)
            for packet in container.demux():
                for frame in decoder.decode(packet if packet.size else None):
                    if not decoder.faults:
                        return upright(frame).apply(Converter().picture(frame))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except av.FFmpegError:
            pass
    raise InputError(f"{path} is damaged, or too large")


class VideoFile:
    """`fps` is the rate of a bare stream. A file with timestamps keeps them, and `has_timestamps` tells which it is.

    `cores` is how many may be kept busy to finish sooner. Without it, the least CPU time is spent, so only very large
    pictures are decoded on several threads.
    """

    def __init__(self, path: Path, fps: float | None = None, cores: int | None = None) -> None:
        if fps is not None:
            check_rate(fps)
        if path.suffix.lower() in IMAGE_SUFFIXES and path.is_file():
            raise InputError(f"{path} is a single image; give a video, or the folder that holds the images")
        self._path = path
        self._container = _open(path, _VIDEO_FORMATS, "a video")
        try:
            cover_art = av.stream.Disposition.attached_pic
            streams = [stream for stream in self._container.streams.video if not stream.disposition & cover_art]
            if not streams:
                raise InputError("it holds no video")
            self._stream = streams[0]
            codec, threads = self._stream.codec_context, min(cores or os.process_cpu_count() or 1, _MAX_THREADS)
            self._decoder = Decoder(codec, threads)
            if cores and codec.width * codec.height > _LEAST_THREADED_PIXELS:
                codec.thread_count = threads
        except InputError as error:
            self._container.close()
            raise InputError(f"{path}: {error}") from None
        rates: list[av.AVRational | float | None] = [self._stream.average_rate, self._stream.guessed_rate]
        if rates[0] and rates[1] and 10 * rates[0] < rates[1] <= _FASTEST_CAMERA_FPS:
            # A jump in the timestamps spoils the average.
            rates.reverse()
        self.has_timestamps = self._container.format.name not in _BARE_FORMATS
        if not self.has_timestamps:
            # FFmpeg reports 25 for any bare stream, such as rpicam-vid records. The encoder's stated rate is better.
            rates[:0] = [fps, self._stream.codec_context.framerate]
        self.fps = next((float(rate) for rate in rates if rate and 0.001 <= rate <= 1000), _USUAL_FPS)
        duration_s = max(self._container.duration or 0, 0) / av.time_base
        self.frame_count: int | None = self._stream.frames or round(duration_s * self.fps) or None
        self._demuxer = Demuxer(self._container, self._stream, self.fps)
        # An AVI has decoding times only. The presentation times that FFmpeg makes up for it are out of order.
        self._has_only_dts = self._container.format.name == "avi"

    def _make_clock(self) -> Clock:
        start = None if self._has_only_dts else self._stream.start_time
        start_s = None if start is None else start * float(self._stream.time_base or 0)
        return Clock(start_s, 1 / self.fps, longest_gap_s(self._container.format.name))

    def frames(self, geometry: Geometry) -> Generator[Frame]:
        clock, converter, turn = self._make_clock(), Converter(), None
        tick_s = float(self._stream.time_base or 0)
        damage_s = None
        try:
            for packet in chain(self._demuxer.packets(), [None]):
                for frame in self._decoder.decode(packet):
                    if damage_s is None and (self._decoder.faults or self._demuxer.lost_packets):
                        damage_s = clock.latest_s or 0.0
                    turn = turn or upright(frame)
                    picture = geometry.apply(turn.apply(converter.picture(frame)))
                    ticks = frame.dts if self._has_only_dts else frame.pts
                    stamp_s = ticks * tick_s if self.has_timestamps and ticks is not None else None
                    yield Frame(picture, clock.time_s(stamp_s), picture.size)
        except InputError as error:
            raise InputError(f"{self._path}: {error}") from None
        except av.FFmpegError:
            self._demuxer.lost_packets = True
        if clock.latest_s is None:
            raise InputError(f"{self._path} holds no picture that can be decoded: it is damaged, cut short or too big")
        if is_cut_short(self._path) or self._index_overruns():
            raise InputError(f"{self._path} is cut short; it was read up to {clock.latest_s:.1f} s")
        if self._decoder.faults or self._demuxer.lost_packets or self._index_is_short():
            at_s = clock.latest_s if damage_s is None else damage_s
            raise InputError(f"{self._path} is damaged, first at {at_s:.1f} s; the damaged frames were left out")

    def _index_overruns(self) -> bool:
        """Whether an MP4's index lists a frame that lies beyond the end of the file."""
        index = self._stream.index_entries
        if "mp4" not in self._container.format.name or not len(index):
            return False
        return index[len(index) - 1].pos + index[len(index) - 1].size > (self._container.size or 0)

    def _index_is_short(self) -> bool:
        """An MP4 lists fewer frames than it states if its index is damaged, but also if an edit list trims it."""
        if "mp4" not in self._container.format.name or len(self._stream.index_entries) >= self._stream.frames:
            return False
        with _open(self._path, _VIDEO_FORMATS, "a video", ignore_editlist="1") as untrimmed:
            return len(untrimmed.streams[self._stream.index].index_entries) < self._stream.frames

    def close(self) -> None:
        self._container.close()
