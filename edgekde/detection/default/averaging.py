"""Running means that are timed in seconds, and whose rate differs from place to place."""

import math

import cv2
import numpy as np

from edgekde.types import Image

# On a picture that never changes, a mean would fade into denormal numbers, which are many times slower to work with.
FLOOR = 1e-7


def weight(elapsed_s: float, time_constant_s: float) -> float:
    """The weight of a new value in a running mean."""
    return -math.expm1(-elapsed_s / time_constant_s)


def follow_usual(usual: Image, latest: Image, rate: Image, headroom: float) -> None:
    """Each value is capped at four times the mean plus `headroom`, so that one missed visitor does not numb a place."""
    usual += rate * (np.minimum(latest, 4 * usual + headroom) - usual) + FLOOR


def clip_to_unit(values: Image) -> Image:
    """To the range 0 to 1, several times faster than NumPy does it."""
    return cv2.threshold(cv2.threshold(values, 0, 0, cv2.THRESH_TOZERO)[1], 1, 1, cv2.THRESH_TRUNC)[1]
