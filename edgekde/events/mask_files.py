"""Areas that are given as images."""

from pathlib import Path

import cv2
import numpy as np

from edgekde.types import MAX_SIDE, Image

MAX_BYTES = MAX_SIDE * MAX_SIDE + 1024  # a PGM of the largest picture


def read_mask(path: Path, is_white: bool) -> bytes:
    """The file's bytes, once they are known to mark an area. Raises ValueError with the cause."""
    try:
        if not path.is_file():
            raise ValueError(f"mask_file {path} " + ("is not a file" if path.exists() else "does not exist"))
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"mask_file {path} is larger than {MAX_BYTES // 10**6} MB")
        data = path.read_bytes()
    except OSError as error:
        raise ValueError(f"mask_file {path} cannot be read: {error.strerror}") from None
    try:
        mask = decode_mask(data, is_white)
    except cv2.error, ValueError:
        raise ValueError(f"mask_file {path} is not an image; save it as PNG or PGM") from None
    if not mask.any():
        raise ValueError(f"mask_file {path} marks nothing; paint the area {'white' if is_white else 'black'}")
    return data


def decode_mask(data: bytes, is_white: bool) -> Image:
    encoded = np.frombuffer(data, np.uint8)
    image, grey = (cv2.imdecode(encoded, mode) for mode in (cv2.IMREAD_UNCHANGED, cv2.IMREAD_GRAYSCALE))
    if image is None or grey is None:
        raise ValueError("not an image")
    if image.shape[2:] == (4,) and not image[..., 3].all():
        return (image[..., 3] > 0) * np.uint8(255)
    return cv2.threshold(grey, 127, 255, cv2.THRESH_BINARY if is_white else cv2.THRESH_BINARY_INV)[1]
