"""Masks side by side, beside their frame and its labels. Needs the `plot` extra."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from edgekde.detection.scaling import working_size
from edgekde.evaluation.measures import Truth
from edgekde.evaluation.methods import Method
from edgekde.evaluation.reports import printable
from edgekde.evaluation.scene import LabelledScene
from edgekde.types import Image, InputError, Size

MAX_COLUMNS, MAX_SCENES = 30, 60
_LEAST_ROWS = 4
_TILE_PIXELS = 200 * 150
_TILE_INCHES = 1.7
# In RGB. People who confuse red with green can still tell these colours apart.
_KEY = {"found": (255, 255, 255), "false alarm": (230, 120, 0), "missed": (60, 150, 255), "not scored": (90, 90, 90)}


@dataclass
class _Row:
    index: int
    foreground: int
    tiles: list[Image]
    masks: dict[Method, Image] = field(default_factory=dict)


class Sheet:
    """Give `observe` to `evaluate`. From each part of a scene, it keeps the frame with the most foreground."""

    def __init__(self, scenes: Sequence[LabelledScene], methods: Sequence[Method]) -> None:
        if len(methods) > MAX_COLUMNS or len(scenes) > MAX_SCENES:
            raise InputError(
                f"a sheet holds at most {MAX_COLUMNS} methods and {MAX_SCENES} scenes, "
                f"not {len(methods)} and {len(scenes)}"
            )
        self._methods = list(methods)
        self._stretches = -(-_LEAST_ROWS // len(scenes))
        self._rows: dict[tuple[str, int], _Row] = {}

    def observe(
        self, scene: LabelledScene, index: int, image: Image, truth: Truth, method: Method, mask: Image
    ) -> None:
        first = scene.scored[0]
        place = scene.name, (index - first) * self._stretches // (scene.frame_count - first)
        row = self._rows.get(place)
        if row is None or truth.positives > row.foreground:
            tiles = [_tile(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)), _verdicts(truth, truth.foreground)]
            row = self._rows[place] = _Row(index, truth.positives, tiles)
        if row.index == index and method in self._methods:
            row.masks[method] = _verdicts(truth, mask)

    def figure(self) -> Figure:
        titles = ["Frame", "Labels", *(method.label().replace(" ", "\n") for method in self._methods)]
        figure = Figure(figsize=(_TILE_INCHES * len(titles), 0.75 * _TILE_INCHES * len(self._rows)))
        spacing = {"left": 0, "right": 1, "bottom": 0, "top": 1, "wspace": 0.03, "hspace": 0.04}
        grid = figure.subplots(len(self._rows), len(titles), squeeze=False, gridspec_kw=spacing)
        for cells, ((name, _), row) in zip(grid, self._rows.items(), strict=True):
            for axes, tile in zip(cells, [*row.tiles, *map(row.masks.get, self._methods)], strict=True):
                axes.imshow(tile)
                axes.set(xticks=[], yticks=[])
            label = f"{printable(name)[-40:]}\nframe {row.index}"
            cells[0].set_ylabel(label, rotation=0, ha="right", va="center", fontsize=8, parse_math=False)
        for axes, title in zip(grid[0], titles, strict=True):
            axes.set_title(title, fontsize=8)
        key = [Patch(facecolor=f"#{bytes(rgb).hex()}", edgecolor="black", label=label) for label, rgb in _KEY.items()]
        figure.legend(handles=key, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4, fontsize=8, frameon=False)
        return figure


def _verdicts(truth: Truth, mask: Image) -> Image:
    colours = np.array([_KEY["not scored"]] * 2 + [(0, 0, 0), _KEY["false alarm"], _KEY["missed"], _KEY["found"]])
    return _tile(colours.astype(np.uint8)[4 * truth.foreground + 2 * truth.background + (mask > 0)])


def _tile(image: Image) -> Image:
    size = working_size(Size(image.shape[1], image.shape[0]), _TILE_PIXELS)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
