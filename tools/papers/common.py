"""The command line and the printed tables that the experiments share."""

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import cv2

from edgekde.evaluation import LabelledScene, Result, evaluate, find_scenes
from edgekde.evaluation.methods import Method
from edgekde.evaluation.progress import progress_bar
from edgekde.evaluation.scoring import Observer
from edgekde.types import InputError
from tools.papers.scenes import DYNAMICS, dynamics, generated_scenes, restlessness, thinned

# The models keep time in seconds, so fewer frames change the scores little, and save most of the work.
FPS = 2.5


def main(experiment: Callable[[list[LabelledScene], Path], None], description: str | None) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, nargs="?", help="labelled scenes (default: generated ones)")
    parser.add_argument("--out", type=Path, default=Path("build/papers"), help="for plots (default: %(default)s)")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    try:
        scenes = find_scenes(args.folder) if args.folder else generated_scenes()
        args.out.mkdir(parents=True, exist_ok=True)
        experiment(scenes, args.out)
    except (InputError, OSError) as error:
        sys.exit(str(error))


def run(scenes: Sequence[LabelledScene], methods: Sequence[Method], observe: Observer | None = None) -> list[Result]:
    with progress_bar() as progress:
        return evaluate(scenes, methods, progress, observe)


def by_dynamics(scenes: Sequence[LabelledScene]) -> dict[str, list[str]]:
    """The scenes' names, by how much their background changes. Prints the measure."""
    shares = {scene.name: restlessness(thinned(scene, FPS)) for scene in scenes}
    groups = {kind: [name for name in shares if dynamics(shares[name]) == kind] for kind in DYNAMICS}
    rows = [(kind, ", ".join(f"{name} ({shares[name]:.1%})" for name in names)) for kind, names in groups.items()]
    print_table("Scenes, and the share of their background that changes", ("Dynamics", "Scenes"), rows)
    return {kind: names for kind, names in groups.items() if names}


def within(results: Iterable[Result], names: Sequence[str], **values: Any) -> list[Result]:
    """The results with these settings, on these scenes only."""
    return [
        Result(result.method, {name: result.counts[name] for name in names})
        for result in results
        if values.items() <= result.method.values.items()
    ]


def best(results: Iterable[Result]) -> Result:
    return max(results, key=lambda result: result.mean.f_measure)


def print_table(title: str, headings: Sequence[Any], rows: Iterable[Sequence[Any]]) -> None:
    """In Markdown."""
    print(f"\n{title}\n")
    for row in (headings, ["---"] * len(headings), *rows):
        print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row), "|", flush=True)


def print_claims(claims: Iterable[tuple[str, bool, str]]) -> None:
    print_table(
        "Claims", ("Claim", "Held", "Found"), [(claim, "yes" if held else "no", why) for claim, held, why in claims]
    )
