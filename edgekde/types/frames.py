"""Pictures, and when they were taken."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from edgekde.types.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    # uint8 unless said otherwise. OpenCV's stubs drop the element type, so it cannot be stated here.
    Image = NDArray[Any]
else:
    Image = Any  # a capture process saves 7 MB by not loading NumPy

MAX_SIDE = 8192


class Size(NamedTuple):
    width: int
    height: int


def check_size(width: int, height: int) -> Size:
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise InputError(f"the frame is {width}x{height}; each side must be from 1 to {MAX_SIDE} pixels")
    return Size(width, height)


@dataclass(frozen=True, slots=True)
class Picture:
    """Planar YCbCr, as decoders and cameras give it. Planes may be views with padded rows.

    `chroma` is (Cb, Cr) at any subsampling, or None for grey. Without `full_range`, luma runs from 16 to 235.
    """

    luma: Image
    chroma: tuple[Image, Image] | None = None
    full_range: bool = True

    @property
    def size(self) -> Size:
        return Size(self.luma.shape[1], self.luma.shape[0])


@dataclass(frozen=True, slots=True)
class Frame:
    """`timestamp_s` never runs backwards. `picture` may be smaller than `source_size`, in which boxes are reported."""

    picture: Picture
    timestamp_s: float
    source_size: Size
