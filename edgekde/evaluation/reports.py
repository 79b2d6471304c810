"""Results as tables and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from edgekde.evaluation.measures import Measures
from edgekde.evaluation.scene import LabelledScene
from edgekde.evaluation.scoring import Result

FORMAT_VERSION = 1
_HEADINGS = ("Recall", "Specif.", "FPR", "FNR", "PWC", "Precis.", "F")


def as_json(scenes: Sequence[LabelledScene], results: Sequence[Result]) -> dict[str, Any]:
    return {
        "version": FORMAT_VERSION,
        "edgekde": version("edgekde"),
        "scenes": {
            scene.name: {"fps": scene.fps, "frames": scene.frame_count, "scored_frames": len(scene.scored)}
            for scene in scenes
        },
        "results": [
            {
                "method": result.method.name,
                "settings": result.method.values,
                "mean": result.mean._asdict(),
                "scenes": {name: count.measures._asdict() | asdict(count) for name, count in result.counts.items()},
            }
            for result in results
        ],
    }


def as_text(results: Sequence[Result], by_scene: bool) -> str:
    """A table for each method if `by_scene`, and a table of their means if that adds anything."""
    tables = []
    for result in results if by_scene else ():
        rows = [(name, counts.measures) for name, counts in result.counts.items()]
        tables.append(_table(result.method.label(), [*rows, ("mean", result.mean)]))
    if len(results) > 1 or not by_scene:
        ranked = sorted(results, key=lambda result: -result.mean.f_measure)
        tables.append(_table("Means, best F first", [(result.method.label(), result.mean) for result in ranked]))
    return "\n\n".join(tables)


def printable(name: str) -> str:
    return name if name.isprintable() else ascii(name)[1:-1]


def _table(title: str, rows: Sequence[tuple[str, Measures]]) -> str:
    """Plain columns: a table that fits itself to the terminal would cut the figures short."""
    lines = [(title, _HEADINGS), *((printable(name), tuple(f"{value:.3f}" for value in row)) for name, row in rows)]
    width = max(len(name) for name, _ in lines)
    return "\n".join(name.ljust(width) + "".join(cell.rjust(8) for cell in cells) for name, cells in lines)
