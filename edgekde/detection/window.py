"""The part of a picture that gets a closer look."""

import cv2

from edgekde.types import Image

# A cell is two working pixels square, and a block two cells.
_GRID = 4  # blocks to a step of the fusion graph's coarsest layer


class Window:
    """Its edges are given in blocks. Index an image, or a stack of them, with the one of these that it is made of."""

    __slots__ = ("blocks", "cells", "pixels")

    def __init__(self, left: int, top: int, right: int, bottom: int) -> None:
        self.blocks = ..., slice(top, bottom), slice(left, right)
        self.cells = ..., slice(2 * top, 2 * bottom), slice(2 * left, 2 * right)
        self.pixels = ..., slice(4 * top, 4 * bottom), slice(4 * left, 4 * right)


def around(busy: Image, margin: int) -> Window | None:
    """The edges lie on the fusion graph's grid, so that its verdict does not depend on where they fall."""
    x, y, width, height = cv2.boundingRect(busy)
    if not width:
        return None
    rows, columns = busy.shape
    left, top = max(0, x - margin) // _GRID * _GRID, max(0, y - margin) // _GRID * _GRID
    right, bottom = -((x + width + margin) // -_GRID) * _GRID, -((y + height + margin) // -_GRID) * _GRID
    return Window(left, top, min(columns, right), min(rows, bottom))
