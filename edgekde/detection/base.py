"""What the three subtractors have in common: checked input, a clock, and a restart when the size changes."""

import math
import numbers
from abc import ABC, abstractmethod

import cv2
import numpy as np

from edgekde.detection.scaling import enlarge_mask
from edgekde.types import Image, InputError, Size, check_size


class BaseSubtractor(ABC):
    def __init__(self, fps: float) -> None:
        if not (_is_number(fps) and 0 < fps < math.inf):
            raise InputError(f"fps must be a number above 0, not {fps!r}")
        self._interval_s = 1 / float(fps)
        self._size: Size | None = None
        self._timestamp_s: float | None = None

    def apply(self, image: Image, timestamp_s: float | None = None, learn: bool = True) -> Image:
        """The foreground of a uint8 BGR or grey image, as a uint8 mask of the same size: 0 or 255.

        Without `timestamp_s`, frames are 1/`fps` apart. With `learn=False`, the model is left exactly as it was.
        """
        image = _checked(image)
        size = check_size(image.shape[1], image.shape[0])
        return enlarge_mask(self._score(image, size, self._advance(size, timestamp_s, learn)), size)

    def reset(self) -> None:
        """Forget the background; the next frame starts a new one."""
        self._size = None

    @abstractmethod
    def _start(self) -> None:
        """Drop the model, ahead of a first frame."""

    @abstractmethod
    def _score(self, image: Image, size: Size, elapsed_s: float | None) -> Image:
        """uint8 at the working size, above 127 for foreground. `elapsed_s` is None when the model is frozen."""

    def _advance(self, size: Size, timestamp_s: float | None, learn: bool) -> float | None:
        if timestamp_s is not None and not (_is_number(timestamp_s) and math.isfinite(timestamp_s)):
            raise InputError(f"timestamp_s must be a finite number of seconds, not {timestamp_s!r}")
        if not learn:
            if size != self._size:
                raise InputError(f"learn=False needs a background learnt from {size.width}x{size.height} frames")
            return None
        if size != self._size:
            self._size, self._timestamp_s = size, None
            self._start()
        previous_s, self._timestamp_s = self._timestamp_s, timestamp_s
        if timestamp_s is None or previous_s is None or timestamp_s <= previous_s:
            return self._interval_s
        return float(timestamp_s - previous_s)


def as_grey(image: Image) -> Image:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def _is_number(value: object) -> bool:
    return type(value) is float or (isinstance(value, numbers.Real) and not isinstance(value, bool))


def _checked(image: Image) -> Image:
    if not isinstance(image, np.ndarray):
        raise InputError(f"the image must be a NumPy array, not {type(image).__name__}")
    if image.dtype != np.uint8:
        raise InputError(f"the image must be uint8, from 0 to 255, not {image.dtype}")
    if image.ndim != 2 and image.shape[2:] not in ((1,), (3,)):
        raise InputError(f"the image's shape must be (height, width) or (height, width, 3) for BGR, not {image.shape}")
    return image[..., 0] if image.shape[2:] == (1,) else image
