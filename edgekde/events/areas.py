"""Zones and ignore areas, as users write them."""

from itertools import combinations, pairwise
from typing import Any

from pydantic import Field, field_validator

from edgekde.types.names import Name
from edgekde.types.settings import Settings

MAX_AREAS = 32
MAX_POINTS = 64

Point = tuple[float, float]


class Area(Settings):
    """A polygon. Its corners are fractions of the picture's width and height, from the top left."""

    points: tuple[Point, ...]

    @field_validator("points", mode="before")
    @classmethod
    def _check_shape(cls, points: Any) -> Any:
        if not (isinstance(points, list | tuple) and all(map(_is_pair, points))):
            raise ValueError("must be a list of [x, y] corners, such as [[0, 0.5], [1, 0.5], [1, 1], [0, 1]]")
        if not 3 <= len(points) <= MAX_POINTS:
            raise ValueError(f"needs 3 to {MAX_POINTS} corners")
        return points

    @field_validator("points")
    @classmethod
    def _check_outline(cls, points: tuple[Point, ...]) -> tuple[Point, ...]:
        if not all(0 <= value <= 1 for point in points for value in point):
            raise ValueError("corners are fractions from 0 to 1; divide pixels by the picture's width and height")
        edges = list(pairwise((*points, points[0])))
        if any(_straddles(one, other) and _straddles(other, one) for one, other in combinations(edges, 2)):
            raise ValueError("the outline crosses itself; give the corners in order around it")
        if abs(sum(_turn(points[0], *edge) for edge in edges)) < 1e-9:
            raise ValueError("the corners lie on one line, so they enclose nothing")
        return points


class Zone(Area):
    """Without a `min_area` of its own, it has the camera's."""

    min_area: float | None = Field(default=None, ge=0, le=1)


class AreaSettings(Settings):
    zones: dict[Name, Zone] = Field(default_factory=dict)
    ignore: dict[Name, Area] = Field(default_factory=dict)
    zones_only: bool = False

    @field_validator("zones", "ignore", mode="before")
    @classmethod
    def _check_count(cls, areas: Any) -> Any:
        if not isinstance(areas, dict):
            raise ValueError("must have a named table for each area, as in [cameras.front.zones.path]")
        if len(areas) > MAX_AREAS:
            raise ValueError(f"a camera can have at most {MAX_AREAS}")
        return areas


def _is_pair(point: Any) -> bool:
    return isinstance(point, list | tuple) and len(point) == 2 and not any(isinstance(value, bool) for value in point)


def _turn(a: Point, b: Point, c: Point) -> float:
    """Twice the signed area of the triangle."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _straddles(edge: tuple[Point, Point], line: tuple[Point, Point]) -> bool:
    return _turn(*line, edge[0]) * _turn(*line, edge[1]) < -1e-18
