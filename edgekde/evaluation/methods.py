"""A subtractor with its settings, and sweeps over those settings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import product
from typing import Any, Protocol

from pydantic import ValidationError

from edgekde import detection
from edgekde.detection.settings import ClusterPositionSettings, DetectionSettings, KDESettings, SubtractorSettings
from edgekde.evaluation.peers import Peer
from edgekde.types import Image, InputError

MAX_METHODS = 2000

SETTINGS: dict[str, type[SubtractorSettings]] = {
    "Subtractor": DetectionSettings,
    "KDESubtractor": KDESettings,
    "ClusterPositionSubtractor": ClusterPositionSettings,
}
# These thresholds range from masks that are nearly empty to masks that are nearly full.
CURVE_THRESHOLDS = {
    "KDESubtractor": (0.01, 0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 0.95),
    "ClusterPositionSubtractor": (0.01, 0.04, 0.075, 0.15, 0.3, 0.45, 0.6, 0.9, 1.2, 1.8, 2.4),
}


class Model(Protocol):
    def apply(self, image: Image, *, learn: bool = True) -> Image: ...


@dataclass(frozen=True)
class Method:
    """`name` is a class of edgekde, or a peer, which has no settings. `shown` are the settings that its label gives."""

    name: str
    settings: SubtractorSettings | None = None
    shown: tuple[str, ...] = ()

    @property
    def values(self) -> dict[str, Any]:
        return self.settings.model_dump() if self.settings else {}

    def label(self, *without: str) -> str:
        values = self.values
        return " ".join([self.name, *(f"{key}={_spelt(values[key])}" for key in self.shown if key not in without)])

    def replaced(self, **values: Any) -> Method:
        return Method(self.name, _validated(self.name, {**self.values, **values}), self.shown)

    def start(self, fps: float) -> Model:
        model: Model = getattr(detection, self.name)(fps, **self.values) if self.settings else Peer(self.name)
        return model


def keys_of(name: str) -> list[str]:
    return list(SETTINGS[name].model_fields) if name in SETTINGS else []


def sweep(name: str, grid: Mapping[str, Sequence[Any]] | None = None, **fixed: Any) -> list[Method]:
    """A method for each combination of the values in `grid`, laid over `fixed` and the defaults."""
    grid = grid or {}
    for key in (*grid, *fixed):
        if key not in keys_of(name):
            raise InputError(f"{name} has no setting {key!r}; {suggestion(key, keys_of(name))}")
    if name not in SETTINGS:
        return [Method(name)]
    if (count := math.prod(map(len, grid.values()))) > MAX_METHODS:
        raise InputError(f"the sweep of {name} has {count} combinations; the most is {MAX_METHODS}")
    points = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
    return list(dict.fromkeys(Method(name, _validated(name, fixed | point), tuple(grid)) for point in points))


def suggestion(word: str, known: Sequence[str]) -> str:
    close = get_close_matches(word, known, n=1)
    return f"did you mean {close[0]}?" if close else f"the choices are {', '.join(known) or 'none'}"


def _validated(name: str, values: dict[str, Any]) -> SubtractorSettings:
    try:
        return SETTINGS[name](**values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = str(fault["loc"][0])
        raise InputError(f"{name}: {key}={values[key]}: {fault['msg'].replace('Input should', 'must')}") from None


def _spelt(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value).lower()
