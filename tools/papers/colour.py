"""KDESubtractor's colour density, the least of the three channels' own, against equation 11's product."""

from collections import deque
from statistics import fmean

import numpy as np

from edgekde import KDESubtractor
from edgekde.detection.papers.kernels import kernel_rows
from edgekde.detection.papers.thresholding import foreground_score
from edgekde.detection.scaling import enlarge_mask, shrink, working_size
from edgekde.evaluation import Counts, LabelledScene, Truth
from edgekde.evaluation.methods import CURVE_THRESHOLDS
from edgekde.types import Size
from tools.papers.common import print_table
from tools.papers.scenes import thinned

# A product of three kernels is smaller than any of them, and needs lower thresholds.
_THRESHOLDS = (0.001, 0.003, *CURVE_THRESHOLDS["KDESubtractor"][:8])
_KINDS = ("least of the channels", "equation 11")


def compare_with_equation_11(scenes: list[LabelledScene]) -> None:
    """Both get the same samples, a frame each second."""
    f_measures, gaps, disputed = zip(*(_compare(thinned(scene, 1)) for scene in scenes), strict=True)
    rows = [(kind, *map(float, row)) for kind, row in zip(_KINDS, np.mean(f_measures, axis=0), strict=True)]
    print_table("Colour: F by threshold", ("Density", *map(str, _THRESHOLDS)), rows)
    print(f"\nOur density is above equation 11's by {fmean(gaps):.3f} of the peak, on average.")
    print(f"At the default threshold, they judge {fmean(disputed):.1%} of the pixels differently.")


def _compare(scene: LabelledScene) -> tuple[list[list[float]], float, float]:
    # So short a history makes a sample of every frame.
    model = KDESubtractor(scene.fps, history_s=1e-6)
    settings = model.settings
    kernel = kernel_rows(settings.kernel, settings.bandwidth, 256)[0].astype(np.float32)
    samples: deque[np.ndarray] = deque(maxlen=settings.samples)
    counts = [[Counts()] * len(_THRESHOLDS) for _ in _KINDS]
    gaps, disputed = [], []
    for image, labels in scene.frames():
        model.apply(image)
        size = Size(image.shape[1], image.shape[0])
        small = shrink(image, working_size(size, settings.working_pixels)).transpose(2, 0, 1).astype(np.int16, "C")
        samples.extend([] if samples else [small] * settings.samples)
        if labels is not None:
            truth, product = Truth(labels), kernel[np.abs(np.array(samples) - small)].prod(axis=1).mean(axis=0)
            gaps.append(float((model.density - product).mean()))
            disputed.append(float(((model.density < settings.threshold) != (product < settings.threshold)).mean()))
            for row, density in zip(counts, (model.density, product), strict=True):
                for place, threshold in enumerate(_THRESHOLDS):
                    row[place] += truth.count(enlarge_mask(foreground_score(density, threshold, settings.clean), size))
        samples.append(small)
    return [[count.measures.f_measure for count in row] for row in counts], fmean(gaps), fmean(disputed)
