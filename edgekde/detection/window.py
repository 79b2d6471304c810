"""The part of a picture that gets a closer look."""

from typing import NamedTuple

import cv2

from edgekde.types import Image

# A cell is two working pixels square, and a block two cells. These count each along a block's side.
BLOCKS, CELLS, PIXELS = 1, 2, 4

_GRID = 4  # blocks to a step of the fusion graph's coarsest layer


class Window(NamedTuple):
    """Edges in blocks."""

    left: int
    top: int
    right: int
    bottom: int

    def of(self, image: Image, unit: int) -> Image:
        """A view of this part of an image, or of a stack of them, that is made of BLOCKS, CELLS or PIXELS."""
        left, top, right, bottom = self
        return image[..., top * unit : bottom * unit, left * unit : right * unit]


def around(busy: Image, margin: int) -> Window | None:
    """The edges lie on the fusion graph's grid, so that its verdict does not depend on where they fall."""
    x, y, width, height = cv2.boundingRect(busy)
    if not width:
        return None
    rows, columns = busy.shape
    left, top = max(0, x - margin) // _GRID * _GRID, max(0, y - margin) // _GRID * _GRID
    right, bottom = -((x + width + margin) // -_GRID) * _GRID, -((y + height + margin) // -_GRID) * _GRID
    return Window(left, top, min(columns, right), min(rows, bottom))
