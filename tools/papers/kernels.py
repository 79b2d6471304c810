"""The first paper's experiments: nine kernels at three bandwidths, on static, mild and severe scenes."""

from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from matplotlib.figure import Figure

from edgekde.detection.settings import PAPER_THRESHOLD, Kernel
from edgekde.evaluation import LabelledScene, Result, sweep
from edgekde.evaluation.methods import CURVE_THRESHOLDS
from edgekde.evaluation.plots import draw_curves, save
from edgekde.evaluation.sheets import MAX_SCENES, Sheet
from tools.papers.colour import compare_with_equation_11
from tools.papers.common import FPS, best, by_dynamics, main, print_claims, print_table, run, within
from tools.papers.scenes import thinned

KERNELS, BANDWIDTHS = get_args(Kernel), (20, 40, 60)


def experiment(scenes: list[LabelledScene], out: Path) -> None:
    groups, names = by_dynamics(scenes), [scene.name for scene in scenes]
    grid = {"kernel": KERNELS, "bandwidth": BANDWIDTHS, "threshold": CURVE_THRESHOLDS["KDESubtractor"]}
    methods = sweep("KDESubtractor", grid, colour=False, clean=False, exact=True)
    slow = [thinned(scene, FPS) for scene in scenes]
    shown = [method for method in methods if (method.values["bandwidth"], method.values["threshold"]) == (20, 0.15)]
    sheet = Sheet(slow, shown) if len(slow) <= MAX_SCENES else None
    results = run(slow, methods, sheet.observe if sheet else None)

    def top(names: list[str], **values: object) -> float:
        return best(within(results, names, **values)).mean.f_measure

    for kind, members in (*groups.items(), ("all", names)):
        rows = []
        for kernel in KERNELS:
            tops = [best(within(results, members, kernel=kernel, bandwidth=width)) for width in BANDWIDTHS]
            at_rule = [top(members, kernel=kernel, bandwidth=width, threshold=PAPER_THRESHOLD) for width in BANDWIDTHS]
            rows.append((kernel, *(f"{r.mean.f_measure:.3f} ({r.method.values['threshold']})" for r in tops), *at_rule))
        headings = ("Kernel", *BANDWIDTHS, *(f"{width} at 85%" for width in BANDWIDTHS))
        print_table(f"F by bandwidth at the best threshold (given), and at the paper's: {kind} scenes", headings, rows)
    print_claims(_claims(results, groups, names))
    save(_plot(results, groups), out / "papers-kernels.png", dpi=80)
    if sheet:
        save(sheet.figure(), out / "kernels-sheet.png")
    compare_with_equation_11(scenes)


def _claims(results: list[Result], groups: dict[str, list[str]], names: list[str]) -> Iterator[tuple[str, bool, str]]:
    def top(names: list[str], **values: object) -> float:
        return best(within(results, names, **values)).mean.f_measure

    ranks = {
        kind: sorted(KERNELS, key=lambda kernel: -top(members, kernel=kernel, bandwidth=20))
        for kind, members in groups.items()
    }
    for kernel, claim, places in (
        ("cosine", "is best", (0,)),
        ("uniform", "is one of the two worst", (7, 8)),
        ("laplacian_of_gaussian", "is one of the two worst", (7, 8)),
    ):
        found = ", ".join(f"{kind}: place {rank.index(kernel) + 1}" for kind, rank in ranks.items())
        yield f"{kernel} {claim}, at bandwidth 20", all(rank.index(kernel) in places for rank in ranks.values()), found
    wins = {
        kind: sum(max(BANDWIDTHS, key=lambda width: top(members, kernel=k, bandwidth=width)) == 20 for k in KERNELS)
        for kind, members in groups.items()
    }
    found = ", ".join(f"{kind}: for {count} of {len(KERNELS)} kernels" for kind, count in wins.items())
    yield "20 is the best bandwidth", all(count == len(KERNELS) for count in wins.values()), found
    tops = [top(members, bandwidth=20) for members in groups.values()]
    found = ", ".join(f"{kind}: {f:.3f}" for kind, f in zip(groups, tops, strict=True))
    yield "F falls as the background grows more dynamic", tops == sorted(tops, reverse=True), found
    chosen = [best(within(results, names, kernel=k, bandwidth=20)).method.values["threshold"] for k in KERNELS]
    yield "About 85% of the peak is the best threshold", min(chosen) >= 0.7, f"{min(chosen):.0%} to {max(chosen):.0%}"


def _plot(results: list[Result], groups: dict[str, list[str]]) -> Figure:
    figure = Figure(figsize=(3.2 * len(groups), 6.2))
    grid = figure.subplots(2, len(groups), squeeze=False, sharex=True, sharey=True)
    for row, fixed, labels in zip(grid, ({"bandwidth": 20}, {"kernel": "cosine"}), (KERNELS, BANDWIDTHS), strict=True):
        [(key, value)] = fixed.items()
        for axes, (kind, members) in zip(row, groups.items(), strict=True):
            draw_curves(axes, within(results, members, **fixed))
            axes.set_title(f"{kind}, {key} {value}", fontsize=10)
            axes.label_outer()
        row[-1].legend(row[-1].lines, map(str, labels), loc="upper left", bbox_to_anchor=(1.02, 1), frameon=False)
    return figure


if __name__ == "__main__":
    main(experiment, __doc__)
