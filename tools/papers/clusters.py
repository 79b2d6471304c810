"""The second paper's experiments, on models frozen after 30 frames: dynamic texture, brightness, and its grid."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from edgekde.evaluation import LabelledScene, Result, sweep
from edgekde.evaluation.methods import CURVE_THRESHOLDS
from edgekde.evaluation.plots import save
from edgekde.evaluation.scene import Frames
from edgekde.evaluation.sheets import Sheet
from edgekde.types import Image, InputError
from tools.papers.common import best, by_dynamics, main, print_claims, print_table, run, within

LEARNT_FRAMES, SCORED_FRAMES = 30, 40
SHIFTS, CLUSTERS, BANDWIDTHS = (-30, -10, 0, 10, 30), (3, 4, 5, 6), (0.5, 1, 2, 4)
# The paper's thresholds hold for one image size, which it does not give. At 640x480 they reach from low to high.
THRESHOLDS = tuple(round(paper * 640 * 480, 3) for paper in (2.5e-7, 5e-7, 1e-6, 2e-6, 4e-6))

_CLUSTER, _KDE = "ClusterPositionSubtractor", "KDESubtractor"
# Every frame weighs the same: the one history is far longer than the frames last, the other far shorter than one.
_EVENLY = {_CLUSTER: {"history_s": 86_400}, _KDE: {"samples": LEARNT_FRAMES, "history_s": 1e-6}, "MOG2": {}}

Clip = list[tuple[Image, Image | None]]


def experiment(scenes: list[LabelledScene], out: Path) -> None:
    groups, names = by_dynamics(scenes), [scene.name for scene in scenes]
    rivals = [method for name, settings in _EVENLY.items() for method in sweep(name, **settings)]
    swept = [
        *sweep(_CLUSTER, {"clusters": CLUSTERS, "bandwidth": BANDWIDTHS, "threshold": THRESHOLDS}, **_EVENLY[_CLUSTER]),
        *sweep(_KDE, {"bandwidth": (20, 40, 60), "threshold": CURVE_THRESHOLDS[_KDE][:8]}, **_EVENLY[_KDE]),
    ]
    shifted = {shift: [Result(method) for method in rivals] for shift in SHIFTS}
    grid = [Result(method) for method in swept]
    for scene in scenes:
        clip = _clip(scene)
        variants = [_frozen(f"{scene.name} {shift:+}", scene.fps, clip, shift) for shift in SHIFTS]
        sheet = Sheet(variants, rivals) if scene is scenes[0] else None
        for place, result in enumerate(run(variants, rivals, sheet.observe if sheet else None)):
            for shift, counts in zip(SHIFTS, result.counts.values(), strict=True):
                shifted[shift][place].counts[scene.name] = counts
        for total, result in zip(grid, run([_frozen(scene.name, scene.fps, clip, 0)], swept), strict=True):
            total.counts.update(result.counts)
        if sheet:
            save(sheet.figure(), out / "clusters-sheet.png")

    texture = {
        method.name: [within([result], members)[0].mean.f_measure for members in groups.values()]
        for method, result in zip(rivals, shifted[0], strict=True)
    }
    for name in (_CLUSTER, _KDE):
        own = [result for result in grid if result.method.name == name]
        texture[f"{name}, best settings"] = [best(within(own, members)).mean.f_measure for members in groups.values()]
    light = {
        method.name: [shifted[shift][place].mean.f_measure for shift in SHIFTS] for place, method in enumerate(rivals)
    }
    bandwidth = rivals[0].values["bandwidth"]
    by_clusters = {
        count: [result.mean.f_measure for result in within(grid, names, clusters=count, bandwidth=bandwidth)]
        for count in CLUSTERS
    }
    for title, headings, table in (
        ("Dynamic texture: F", ("Model", *groups), texture),
        ("Brightness: F by shift", ("Model", *(f"{shift:+}" for shift in SHIFTS)), light),
        ("Grid: F by threshold", ("Clusters", *map(str, THRESHOLDS)), by_clusters),
    ):
        print_table(title, headings, [(key, *row) for key, row in table.items()])
    print_claims(_claims(texture, light, by_clusters, list(groups)[-1]))
    save(_plot(light, by_clusters), out / "papers-clusters.png", dpi=80)


def _clip(scene: LabelledScene) -> Clip:
    """The 30 frames before the first scored one, and then scored frames spread evenly over the rest."""
    frozen_from = max(LEARNT_FRAMES, scene.scored[0])
    later = [index for index in scene.scored if index >= frozen_from]
    if not later:
        raise InputError(f"{scene.name} has no labels after its first {LEARNT_FRAMES} frames")
    chosen = {later[place] for place in np.linspace(0, len(later) - 1, SCORED_FRAMES).round().astype(int)}
    return [
        (image, labels if index in chosen else None)
        for index, (image, labels) in enumerate(scene.frames())
        if index in chosen or frozen_from - LEARNT_FRAMES <= index < frozen_from
    ]


def _frozen(name: str, fps: float, clip: Clip, shift: int) -> LabelledScene:
    def frames() -> Frames:
        for image, labels in clip:
            yield image if labels is None else cv2.add(image, (shift, shift, shift, 0)), labels

    return LabelledScene(name, fps, range(LEARNT_FRAMES, len(clip)), frames, frozen_from=LEARNT_FRAMES)


def _claims(
    texture: dict[str, list[float]], light: dict[str, list[float]], grid: dict[int, list[float]], wildest: str
) -> Iterator[tuple[str, bool, str]]:
    ours, kde, mog2 = (texture[name][-1] for name in _EVENLY)
    found = f"{wildest} scenes: {ours:.3f} against {kde:.3f} and {mog2:.3f}"
    yield "It beats KDE and the mixture on dynamic texture", ours > max(kde, mog2), found
    unshifted, least = light[_CLUSTER][SHIFTS.index(0)], min(light[_CLUSTER])
    yield "It keeps its F under every shift, to 5%", least >= 0.95 * unshifted, f"{unshifted:.3f}, at worst {least:.3f}"
    for place in (0, -1):
        ours, kde, mog2 = (light[name][place] for name in _EVENLY)
        yield (
            f"It beats both at {SHIFTS[place]:+}",
            ours > max(kde, mog2),
            f"{ours:.3f} against {kde:.3f} and {mog2:.3f}",
        )
    chosen = [THRESHOLDS[int(np.argmax(row))] for row in grid.values()]
    falls = chosen[-1] < chosen[0] and all(a >= b for a, b in pairwise(chosen))
    yield "More clusters want a lower threshold", falls, ", ".join(map(str, chosen))


def _plot(light: dict[str, list[float]], grid: dict[int, list[float]]) -> Figure:
    figure = Figure(figsize=(9.6, 3.2))
    left, right = figure.subplots(1, 2, sharey=True)
    for name, row in light.items():
        left.plot(SHIFTS, row, marker="o", label=name)
    left.set(xlabel="Shift in grey levels", ylabel="F", xticks=SHIFTS, ylim=(0, 1))
    for count, row in grid.items():
        right.plot(list(map(str, THRESHOLDS)), row, marker="o", label=f"{count} clusters")
    right.set(xlabel="Threshold")
    for axes in (left, right):
        axes.grid(alpha=0.3)
        axes.legend(fontsize=9, frameon=False, ncols=2 if axes is right else 1)
    return figure


if __name__ == "__main__":
    main(experiment, __doc__)
