"""Pictures for people: in colour, with the mask and boxes drawn on them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

from edgekde.types import Box, Image, InputError, Observation, Picture, Size

Colour = tuple[int, int, int]

# BGR.
MASK_COLOUR: Colour = (255, 0, 255)
MOTION_COLOUR: Colour = (0, 230, 0)
IGNORED_COLOUR: Colour = (0, 190, 255)
ZONE_COLOUR: Colour = (255, 200, 60)
IGNORE_AREA_COLOUR: Colour = (150, 150, 150)
_MASK_OPACITY = 0.4

VIDEO_FORMATS = {".mp4": "mp4", ".mkv": "matroska", ".mov": "mov"}
_TICK_S = Fraction(1, 90000)


def _table(offset: int, span: int, centre: int) -> Image:
    return np.clip(np.rint((np.arange(256) - offset) * 255 / span + centre), 0, 255).astype(np.uint8)


_FULL_LUMA = _table(16, 219, 0)
_FULL_CHROMA = _table(128, 224, 128)


def to_bgr(picture: Picture, size: Size | None = None) -> Image:
    """A new BGR image, scaled to `size` if given. Colours are read as BT.601."""
    size = size or picture.size

    def prepare(plane: Image, to_full_range: Image) -> Image:
        if plane.shape != (size.height, size.width):
            shrinks = plane.shape[1] > size.width
            plane = cv2.resize(plane, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
        return plane if picture.full_range else cv2.LUT(plane, to_full_range)

    luma = prepare(picture.luma, _FULL_LUMA)
    if picture.chroma is None:
        return cv2.cvtColor(luma, cv2.COLOR_GRAY2BGR)
    cb, cr = (prepare(plane, _FULL_CHROMA) for plane in picture.chroma)
    return cv2.cvtColor(cv2.merge([luma, cr, cb]), cv2.COLOR_YCrCb2BGR)


def draw_mask(image: Image, mask: Image) -> None:
    """Tint `image` in place where `mask`, of any size, is set."""
    if not cv2.countNonZero(mask):
        return
    smooth = cv2.resize(mask, (image.shape[1], image.shape[0]), interpolation=cv2.INTER_LINEAR)
    tint = np.column_stack([np.eye(3) * (1 - _MASK_OPACITY), np.multiply(MASK_COLOUR, _MASK_OPACITY)])
    cv2.copyTo(cv2.transform(image, tint), cv2.threshold(smooth, 127, 255, cv2.THRESH_BINARY)[1], image)


def draw_box(image: Image, box: Box, colour: Colour = MOTION_COLOUR, label: str = "") -> None:
    left, top, right, bottom = box.xyxy(Size(image.shape[1], image.shape[0]))
    cv2.rectangle(image, (left, top), (right - 1, bottom - 1), colour, _stroke(image))
    if label:
        draw_label(image, label, (left, top), colour)


def draw_outline(image: Image, points: Sequence[tuple[float, float]], colour: Colour) -> None:
    """`points` are fractions of the picture."""
    corners = np.rint(np.multiply(points, (image.shape[1] - 1, image.shape[0] - 1))).astype(np.int32)
    cv2.polylines(image, [corners], True, colour, _stroke(image), cv2.LINE_AA)


def draw_label(image: Image, text: str, corner: tuple[int, int] = (0, 0), colour: Colour = MOTION_COLOUR) -> None:
    """ASCII text on a plate that stands on `corner`, moved as needed to stay in the picture."""
    stroke = _stroke(image)
    font, scale, margin = cv2.FONT_HERSHEY_SIMPLEX, 0.15 + 0.25 * stroke, 2 * stroke
    (width, height), _ = cv2.getTextSize(text, font, scale, 1)
    left = max(0, min(corner[0], image.shape[1] - width - 2 * margin))
    bottom = max(corner[1], height + 2 * margin)
    cv2.rectangle(image, (left, bottom - height - 2 * margin), (left + width + 2 * margin, bottom), colour, cv2.FILLED)
    cv2.putText(image, text, (left + margin, bottom - margin), font, scale, (0, 0, 0), 1, cv2.LINE_AA)


def _stroke(image: Image) -> int:
    return max(1, round(max(image.shape[:2]) / 640))


def annotate(picture: Picture, mask: Image, observation: Observation, size: Size | None = None) -> Image:
    """The picture in BGR, with the mask, the boxes that count as motion, and those ignored with their reasons."""
    image = to_bgr(picture, size)
    draw_mask(image, mask)
    for ignored in observation.ignored:
        draw_box(image, ignored.box, IGNORED_COLOUR, ignored.reason)
    for blob in observation.blobs:
        draw_box(image, blob.box)
    return image


def fitted(size: Size, longest_side: int) -> Size:
    """`size`, or less with the aspect kept."""
    scale = min(1, longest_side / max(size))
    return Size(*(max(1, round(side * scale)) for side in size))


def encode_jpeg(image: Image, quality: int = 80) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


class VideoWriter:
    """Writes BGR images as H.264, each at its own time. `path` is replaced only by a video that was finished."""

    def __init__(self, path: Path, fps: float) -> None:
        # The daemon draws snapshots with this module, and must not pay for PyAV.
        import av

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
        import av

        if self._ticks < 0:
            # H.264 in 4:2:0 has no odd sizes.
            self._stream.height, self._stream.width = (side + side % 2 for side in image.shape[:2])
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

    def __enter__(self) -> "VideoWriter":
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._container.close()
        self._partial.unlink(missing_ok=True)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        import av

        try:
            yield
        except (OSError, av.FFmpegError) as error:
            raise InputError(f"{self._path} cannot be written: {error.strerror}") from None
