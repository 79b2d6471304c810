"""The part of a picture that gets a closer look."""

import math
from functools import lru_cache
from types import EllipsisType

import cv2

from edgekde.types import Image

Place = tuple[EllipsisType, slice, slice]

_GRID = 8  # cells to a step of the fusion graph's coarsest layer
_MARGIN = 6  # cells of surroundings that the graph sees on each side of a change


class Window:
    """Its edges are given in cells. Index an image, or a stack of them, with the attribute named after its grid."""

    __slots__ = ("blocks", "cells", "detail", "pixels")

    def __init__(self, left: int, top: int, right: int, bottom: int) -> None:
        self.blocks = ..., slice(top // 2, bottom // 2), slice(left // 2, right // 2)
        self.cells = ..., slice(top, bottom), slice(left, right)
        self.pixels = ..., slice(2 * top, 2 * bottom), slice(2 * left, 2 * right)
        self.detail = ..., slice(4 * top, 4 * bottom), slice(4 * left, 4 * right)


_window = lru_cache(maxsize=1024)(Window)  # a scene keeps coming back to the same few


def around(cells: Image, blocks: Image | None) -> Window | None:
    """The window around all that is marked. Its edges lie on the fusion graph's grid, and so do not alter a result.

    `cells` is written to.
    """
    if blocks is not None:
        # Two corners stand for all the blocks.
        x, y, width, height = cv2.boundingRect(blocks)
        cells[2 * y, 2 * x] = cells[2 * (y + height) - 1, 2 * (x + width) - 1] = 1
    x, y, width, height = cv2.boundingRect(cells)
    if not width:
        return None
    rows, columns = cells.shape
    return _window(
        max(0, x - _MARGIN) // _GRID * _GRID,
        max(0, y - _MARGIN) // _GRID * _GRID,
        min(columns, math.ceil((x + width + _MARGIN) / _GRID) * _GRID),
        min(rows, math.ceil((y + height + _MARGIN) / _GRID) * _GRID),
    )
