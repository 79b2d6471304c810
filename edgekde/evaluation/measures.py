"""CDnet's labels and its seven measures."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import cv2
import numpy as np

from edgekde.types import Image, InputError

BACKGROUND, SHADOW, OUTSIDE, UNKNOWN, FOREGROUND = LABELS = (0, 50, 85, 170, 255)
_STRAY_SHARE = 0.002  # of a frame: more than the soft edge of something that is just coming into view


class Measures(NamedTuple):
    """Each is from 0 to 1, except `pwc`, the percentage of wrong classifications. 0/0 counts as 0."""

    recall: float
    specificity: float
    fpr: float
    fnr: float
    pwc: float
    precision: float
    f_measure: float


def mean_measures(measures: Iterable[Measures]) -> Measures:
    """Each scene weighs the same, however long it is."""
    return Measures(*map(fmean, zip(*measures, strict=True)))


@dataclass(frozen=True, slots=True)
class Counts:
    """Pixels: true and false positives, false and true negatives."""

    tp: int = 0
    fp: int = 0
    fn: int = 0
    tn: int = 0

    def __add__(self, other: Counts) -> Counts:
        return Counts(self.tp + other.tp, self.fp + other.fp, self.fn + other.fn, self.tn + other.tn)

    @property
    def measures(self) -> Measures:
        tp, fp, fn, tn = self.tp, self.fp, self.fn, self.tn
        return Measures(
            recall=tp / max(1, tp + fn),
            specificity=tn / max(1, tn + fp),
            fpr=fp / max(1, tn + fp),
            fnr=fn / max(1, tp + fn),
            pwc=100 * (fp + fn) / max(1, tp + fp + fn + tn),
            precision=tp / max(1, tp + fp),
            f_measure=2 * tp / max(1, 2 * tp + fp + fn),
        )


class Truth:
    """One frame's labels, ready to judge many masks. Shadow counts as background; other labels are not scored."""

    def __init__(self, labels: Image) -> None:
        self.foreground: Image = (labels == FOREGROUND).view(np.uint8)
        self.background: Image = (labels <= SHADOW).view(np.uint8)
        self.positives = cv2.countNonZero(self.foreground)
        self.negatives = cv2.countNonZero(self.background)

    def count(self, mask: Image) -> Counts:
        """`mask` is 0 or 255."""
        tp, fp = (cv2.countNonZero(cv2.bitwise_and(mask, kind)) for kind in (self.foreground, self.background))
        return Counts(tp, fp, self.positives - tp, self.negatives - fp)


def check_labels(labels: Image, origin: str, highest: int = FOREGROUND) -> None:
    """Refuse a mask of 0 and 1, or in colour, which would be scored as empty. Values above `highest` may be any."""
    counts = cv2.calcHist([labels], [0], None, [256], [0, 256]).reshape(-1)
    has_foreground = counts[FOREGROUND] > 0
    counts[list(LABELS)] = counts[highest:] = 0
    if not has_foreground and counts.max() > _STRAY_SHARE * labels.size:
        raise InputError(
            f"{origin} is labelled with the value {counts.argmax()}; "
            "use 255 for foreground, 0 for background, 50 for shadow, and 85 or 170 for what is not scored"
        )
