"""Writing pictures as a video file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av

from edgekde.types import Image, InputError

VIDEO_FORMATS = {".mp4": "mp4", ".mkv": "matroska", ".mov": "mov"}
_TICK_S = Fraction(1, 90000)


class VideoWriter:
    """Writes BGR images as H.264, each at its own time. `path` is replaced only by a video that was finished."""

    def __init__(self, path: Path, fps: float) -> None:
        if path.suffix.lower() not in VIDEO_FORMATS:
            raise InputError(f"{path}: the name of a video must end in {', '.join(VIDEO_FORMATS)}")
        if path.is_dir():
            raise InputError(f"{path} is a folder")
        self._path = path
        self._partial = path.absolute().with_name(f".edgekde-{os.getpid()}.partial")
        self._ticks = -1
        with self._writing():
            self._partial.touch()
            self._container = av.open(str(self._partial), "w", format=VIDEO_FORMATS[path.suffix.lower()])
        rate = Fraction(fps).limit_denominator(1001)
        self._stream = self._container.add_stream("libx264", rate, {"preset": "veryfast", "crf": "21"})
        self._stream.codec_context.time_base = _TICK_S

    def write(self, image: Image, timestamp_s: float) -> None:
        """Later images are scaled to the size of the first."""
        if self._ticks < 0:
            # H.264 in 4:2:0 has no odd sizes.
            codec = self._stream.codec_context
            codec.height, codec.width = (side + side % 2 for side in image.shape[:2])
        frame = av.VideoFrame.from_ndarray(image, format="bgr24")
        # Matroska counts in milliseconds, and refuses two frames at one time.
        self._ticks = max(round(timestamp_s / _TICK_S), self._ticks + 90 if self._ticks >= 0 else 0)
        frame.pts, frame.time_base = self._ticks, _TICK_S
        with self._writing():
            self._container.mux(self._stream.encode(frame))

    def finish(self) -> None:
        if self._ticks >= 0:
            with self._writing():
                self._container.mux(self._stream.encode())
                self._container.close()
                self._partial.replace(self._path)

    def __enter__(self) -> VideoWriter:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._container.close()
        self._partial.unlink(missing_ok=True)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, av.FFmpegError) as error:
            raise InputError(f"{self._path} cannot be written: {error.strerror}") from None
