"""Zones, ignore areas, privacy areas and lines, as users write them."""

from itertools import combinations, pairwise
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from edgekde.types import Image
from edgekde.types.names import Name
from edgekde.types.settings import Settings

MAX_AREAS = 32
MAX_POINTS = 64

Point = tuple[float, float]


class Area(Settings):
    """A polygon whose corners are fractions of the picture's width and height, from the top left.

    Or else a `mask_file`: an image of any size that is stretched over the picture. As in Motion, black is not watched
    and white is, so an ignore or privacy area is the black part, and a zone the white. If part of the image is
    transparent, the area is the rest.
    """

    is_white: ClassVar[bool] = False
    points: tuple[Point, ...] = ()
    mask_file: Path | None = None
    _mask_bytes: bytes = PrivateAttr(b"")

    def mask(self) -> Image:
        """255 in the part of the mask file that is this area. The file was read when the settings were."""
        # Imported here, so that settings without a mask file can be read without loading OpenCV.
        from edgekde.events.mask_files import decode_mask

        return decode_mask(self._mask_bytes, self.is_white)

    @model_validator(mode="after")
    def _read_mask(self) -> Area:
        if bool(self.points) == bool(self.mask_file):
            raise ValueError("needs either points or a mask_file")
        if self.mask_file and not self._mask_bytes:
            from edgekde.events.mask_files import read_mask

            self._mask_bytes = read_mask(self.mask_file, self.is_white)
        return self

    @field_validator("points", mode="before")
    @classmethod
    def _check_shape(cls, points: Any) -> Any:
        if not (isinstance(points, list | tuple) and all(map(_is_pair, points))):
            raise ValueError("must be a list of [x, y] corners, such as [[0, 0.5], [1, 0.5], [1, 1], [0, 1]]")
        if points and not 3 <= len(points) <= MAX_POINTS:
            raise ValueError(f"needs 3 to {MAX_POINTS} corners")
        return points

    @field_validator("points")
    @classmethod
    def _check_outline(cls, points: tuple[Point, ...]) -> tuple[Point, ...]:
        if not points:
            return points
        _check_fractions(points)
        edges = list(pairwise((*points, points[0])))
        if any(_straddles(one, other) and _straddles(other, one) for one, other in combinations(edges, 2)):
            raise ValueError("the outline crosses itself; give the corners in order around it")
        if abs(sum(_turn(points[0], *edge) for edge in edges)) < 1e-9:
            raise ValueError("the corners lie on one line, so they enclose nothing")
        return points


class Zone(Area):
    """Without a `min_area` or `off_delay_s` of its own, it has the camera's.

    It turns ON once one object has been in it for `min_stay_s`.
    """

    is_white: ClassVar[bool] = True
    min_area: float | None = Field(default=None, ge=0, le=1)
    min_stay_s: float = Field(default=0, ge=0, le=3600)
    off_delay_s: float | None = Field(default=None, ge=0, le=3600)


class Line(Settings):
    """Reports each object whose centre crosses it. `in` is toward its right-hand side, seen from its first point."""

    points: tuple[Point, Point]

    @field_validator("points", mode="before")
    @classmethod
    def _check_shape(cls, points: Any) -> Any:
        if not (isinstance(points, list | tuple) and len(points) == 2 and all(map(_is_pair, points))):
            raise ValueError("must be the line's two ends, such as [[0, 0.6], [1, 0.6]]")
        return points

    @field_validator("points")
    @classmethod
    def _check_ends(cls, points: tuple[Point, Point]) -> tuple[Point, Point]:
        _check_fractions(points)
        if points[0] == points[1]:
            raise ValueError("the two ends are the same point")
        return points


class AreaSettings(Settings):
    """Nothing in an `ignore` or `privacy` area counts as motion, and a privacy area is also black in every picture."""

    zones: dict[Name, Zone] = Field(default_factory=dict)
    ignore: dict[Name, Area] = Field(default_factory=dict)
    privacy: dict[Name, Area] = Field(default_factory=dict)
    lines: dict[Name, Line] = Field(default_factory=dict)
    zones_only: bool = False

    @field_validator("zones", "ignore", "privacy", "lines", mode="before")
    @classmethod
    def _check_count(cls, areas: Any, info: ValidationInfo) -> Any:
        if not isinstance(areas, dict):
            raise ValueError(f"must have a named table for each one, as in [cameras.front.{info.field_name}.path]")
        if len(areas) > MAX_AREAS:
            raise ValueError(f"a camera can have at most {MAX_AREAS}")
        return areas


def _check_fractions(points: tuple[Point, ...]) -> None:
    if not all(0 <= value <= 1 for point in points for value in point):
        raise ValueError("corners are fractions from 0 to 1; divide pixels by the picture's width and height")


def _is_pair(point: Any) -> bool:
    return isinstance(point, list | tuple) and len(point) == 2 and not any(isinstance(value, bool) for value in point)


def _turn(a: Point, b: Point, c: Point) -> float:
    """Twice the signed area of the triangle."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _straddles(edge: tuple[Point, Point], line: tuple[Point, Point]) -> bool:
    return _turn(*line, edge[0]) * _turn(*line, edge[1]) < -1e-18
