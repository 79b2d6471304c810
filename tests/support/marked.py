"""A visit in which every frame shows its own number, and a secret that a privacy area must hide."""

import av
import cv2
import numpy as np

from edgekde.synthetic import visit
from tests.support.areas import rectangle

FPS = 10
# The numbers change with each frame, so the camera must ignore them.
IGNORE = {"numbers": rectangle(bottom=0.14)}
PRIVACY = {"window": rectangle(left=0.8, top=0.2, right=0.95, bottom=0.45)}
_BITS = 10
_MAGENTA = (255, 0, 255)


def marked_visit(enter_s, leave_s, duration_s, scale=1):
    """BGR images of 320x120 times `scale`. The secret is a magenta patch that fills the privacy area."""
    images = []
    for number, (image, _) in enumerate(visit(fps=FPS, enter_s=enter_s, leave_s=leave_s, duration_s=duration_s)):
        image = image[120:].copy()
        for bit in range(_BITS):
            image[:12, 32 * bit : 32 * (bit + 1)] = 200 if number >> bit & 1 else 50
        image[24:54, 256:304] = _MAGENTA
        images.append(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST))
    return images


def number_of(image):
    height, width = image.shape[:2]
    return sum(int(image[height // 20, (2 * bit + 1) * width // (2 * _BITS), 1] > 125) << bit for bit in range(_BITS))


def shows_secret(image):
    """Whether any pixel of the privacy area is more than the codecs' noise away from black."""
    height, width = image.shape[:2]
    return bool(image[round(0.2 * height) : round(0.45 * height), round(0.8 * width) : round(0.95 * width)].max() > 70)


def read_jpeg(data):
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)


def read_clip(path):
    """Each frame's time and BGR image."""
    with av.open(str(path)) as container:
        return [(frame.time, frame.to_ndarray(format="bgr24")) for frame in container.decode(video=0)]
