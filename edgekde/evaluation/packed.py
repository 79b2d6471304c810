"""The packed form: video.mp4, and labels.npz with the scored frames' `indices` and their `labels`."""

import math
import zipfile
import zlib
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from edgekde.evaluation.measures import SHADOW, check_labels
from edgekde.evaluation.scene import DecodedFrame, Frames, LabelledScene, shown_size
from edgekde.pictures.drawing import to_bgr
from edgekde.sources.geometry import Geometry
from edgekde.sources.recordings.videos import VideoFile
from edgekde.types import MAX_SIDE, Image, InputError, Picture

MAX_LABELLED_FRAMES = 1_000_000

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError, SyntaxError, TokenError)


def packed_scene(folder: Path, entries: Mapping[str, Path], name: str) -> LabelledScene:
    """`entries` are the folder's, by their names in lower case."""
    video, archive = (entries.get(part, folder / part) for part in ("video.mp4", "labels.npz"))
    indices = _read_indices(archive)
    with closing(_read_labels(archive, len(indices))) as labels:
        next(labels)
    with closing(VideoFile(video)) as file:
        fps = file.fps

    def frames() -> Frames:
        scored, reformatter, index = set(indices), VideoReformatter(), -1
        with (
            closing(VideoFile(video)) as file,
            closing(file.frames(Geometry())) as pictures,
            closing(_read_labels(archive, len(indices))) as labels,
        ):
            # Damage is reported only at the end. It would have paired labels with the wrong frames.
            for index, frame in enumerate(pictures):
                if index > indices[-1]:
                    continue
                image, truth = _as_bgr(frame.picture, reformatter), next(labels) if index in scored else None
                if truth is not None:
                    if truth.shape != image.shape[:2]:
                        raise InputError(
                            f"{archive} holds {shown_size(truth)} labels, but {video} is {shown_size(image)}"
                        )
                    check_labels(truth, f"{archive}: frame {index}", highest=SHADOW)
                yield DecodedFrame(image, truth, frame.picture)
        if index < indices[-1]:
            raise InputError(f"{archive} labels frame {indices[-1]}, but the last frame of {video} is {index}")

    return LabelledScene(name, fps, indices, frames)


def _as_bgr(picture: Picture, reformatter: VideoReformatter) -> Image:
    """FFmpeg's own conversion of ordinary video, so that scores equal those of any script on cv2.VideoCapture."""
    width, height = picture.size
    if picture.chroma is None or picture.full_range or picture.chroma[0].shape != (height / 2, width / 2):
        return to_bgr(picture)
    planes = np.concatenate([plane.reshape(-1) for plane in (picture.luma, *picture.chroma)])
    frame = av.VideoFrame.from_ndarray(planes.reshape(-1, width), format="yuv420p")
    return np.ascontiguousarray(reformatter.reformat(frame, format="bgr24", threads=1).to_ndarray())


def _read_indices(path: Path) -> list[int]:
    with _array(path, "indices") as (file, shape, dtype):
        if len(shape) != 1 or dtype.kind not in "iu" or not 0 < shape[0] <= MAX_LABELLED_FRAMES:
            raise InputError(f"{path}: indices must be 1 to {MAX_LABELLED_FRAMES:,} integers, not {dtype} {shape}")
        indices = _take(file, shape, dtype).astype(np.int64)
    if indices[0] < 0 or (indices[1:] <= indices[:-1]).any():
        raise InputError(f"{path}: indices must count frames from 0, in rising order and without repeats")
    return [int(index) for index in indices]


def _read_labels(path: Path, count: int) -> Generator[Image]:
    """Reads the labels one at a time, since np.load would unpack them all into memory."""
    with _array(path, "labels") as (file, shape, dtype):
        if len(shape) != 3 or dtype != np.uint8:
            raise InputError(f"{path}: labels must be uint8 (frames, height, width), not {dtype} {shape}")
        if shape[0] != count:
            raise InputError(f"{path} holds {shape[0]} labels for {count} indices")
        if not all(0 < side <= MAX_SIDE for side in shape[1:]):
            raise InputError(f"{path}: labels are {shape[2]}x{shape[1]}; each side must be from 1 to {MAX_SIDE} pixels")
        for _ in range(count):
            yield _take(file, shape[1:], dtype)


def _take(file: IO[bytes], shape: tuple[int, ...], dtype: np.dtype[Any]) -> Image:
    return np.frombuffer(file.read(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)


@contextmanager
def _array(path: Path, name: str) -> Iterator[tuple[IO[bytes], tuple[int, ...], np.dtype[Any]]]:
    """An array of the archive, open at its first element."""
    if not path.is_file():
        raise InputError(f"{path} is missing, or is not a regular file")
    try:
        with zipfile.ZipFile(path) as archive:
            if f"{name}.npy" not in archive.namelist():
                raise InputError(f"{path} holds no array named {name}")
            with archive.open(f"{name}.npy") as file:
                # NumPy writes later versions only for records with many fields.
                if np.lib.format.read_magic(file) != (1, 0):
                    raise InputError(f"{path}: {name} is not a plain array")
                shape, by_columns, dtype = np.lib.format.read_array_header_1_0(file)
                if by_columns:
                    raise InputError(f"{path}: {name} is in Fortran order; save np.ascontiguousarray({name})")
                yield file, shape, dtype
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except _DAMAGE:
        raise InputError(f"{path} is not a NumPy archive, or is damaged") from None
