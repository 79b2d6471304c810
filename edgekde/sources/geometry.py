"""Rotating, flipping and cropping, as views: no pixel is copied."""

from typing import Literal, NamedTuple

from edgekde.types import Box, Image, Picture, Size

Flip = Literal["none", "horizontal", "vertical"]


class Geometry(NamedTuple):
    """Applied in this order: turn clockwise by `rotate` degrees, flip, then crop to fractions of the result."""

    rotate: int = 0
    flip: Flip = "none"
    crop: tuple[float, float, float, float] | None = None

    def size(self, size: Size) -> Size:
        left, top, right, bottom = self._edges(Size(size.height, size.width) if self.rotate % 180 else size)
        return Size(right - left, bottom - top)

    def apply(self, picture: Picture) -> Picture:
        if self == _UNCHANGED:
            return picture
        luma = self._turn(picture.luma)
        height, width = luma.shape
        left, top, right, bottom = self._edges(Size(width, height))

        def cut(plane: Image) -> Image:
            step_y, step_x = round(height / plane.shape[0]), round(width / plane.shape[1])
            return plane[top // step_y : -(-bottom // step_y), left // step_x : -(-right // step_x)]

        chroma = picture.chroma and (cut(self._turn(picture.chroma[0])), cut(self._turn(picture.chroma[1])))
        return Picture(cut(luma), chroma, picture.full_range)

    def _turn(self, plane: Image) -> Image:
        turned = plane.T if self.rotate % 180 else plane
        upside_down = (self.rotate in (180, 270)) != (self.flip == "vertical")
        mirrored = (self.rotate in (90, 180)) != (self.flip == "horizontal")
        return turned[:: -1 if upside_down else 1, :: -1 if mirrored else 1]

    def _edges(self, size: Size) -> tuple[int, int, int, int]:
        left, top, right, bottom = Box(*(self.crop or (0, 0, 1, 1))).xyxy(size)
        # An even origin keeps subsampled chroma in register with luma.
        left, top = min(left, size.width - 1) & ~1, min(top, size.height - 1) & ~1
        return left, top, max(right, left + 1), max(bottom, top + 1)


_UNCHANGED = Geometry()
