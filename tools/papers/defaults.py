"""The study behind the two models' defaults: one setting changed at a time."""

from pathlib import Path

from edgekde.evaluation import LabelledScene, sweep
from edgekde.evaluation.methods import CURVE_THRESHOLDS
from tools.papers.common import FPS, best, main, print_table, run, within
from tools.papers.scenes import thinned

CHANGES = {
    "KDESubtractor": {
        "kernel": ("uniform", "triweight", "gaussian"),
        "bandwidth": (16, 20, 30, 40),
        "history_s": (30, 60, 120),
        "samples": (16, 64),
        "colour": (False,),
        "clean": (False,),
        "exact": (True,),
    },
    "ClusterPositionSubtractor": {
        "clusters": (3, 4, 5, 6),
        "bandwidth": (0.5, 1, 2),
        "history_s": (10, 30, 60, 120),
        "clean": (False,),
    },
}


def experiment(scenes: list[LabelledScene], _: Path) -> None:
    names, slow = [scene.name for scene in scenes], [thinned(scene, FPS) for scene in scenes]
    for name, changes in CHANGES.items():
        [default] = sweep(name)
        variants = {"the defaults": default} | {
            f"{key}={value}": default.replaced(**{key: value})
            for key, values in changes.items()
            for value in values
            if value != default.values[key]
        }
        thresholds = (default.values["threshold"], *CURVE_THRESHOLDS[name][:9])
        results = run(slow, [method.replaced(threshold=t) for method in variants.values() for t in thresholds])
        rows = []
        for label, method in variants.items():
            curve = within(results, names, **{key: value for key, value in method.values.items() if key != "threshold"})
            top = best(curve)
            rows.append((label, curve[0].mean.f_measure, top.mean.f_measure, str(top.method.values["threshold"])))
        print_table(name, ("Change", "F", "Best F", "at threshold"), rows)


if __name__ == "__main__":
    main(experiment, __doc__)
