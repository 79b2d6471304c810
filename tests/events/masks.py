"""Hand-drawn detections, and the motion that the event stages find in them."""

import numpy as np

from edgekde.pipeline import PipelineSettings
from edgekde.pipeline.motion import MotionFinder
from edgekde.types import SCORE_PER_LOG_ODDS, Detection, Size

SIZE = Size(160, 120)


def detection(*boxes, odds=4.0, changing=True, size=SIZE, **fields):
    """`boxes` are (x, y, width, height) in pixels."""
    mask = np.zeros(size[::-1], np.uint8)
    for x, y, width, height in (map(round, box) for box in boxes):
        mask[max(0, y) : max(0, y + height), max(0, x) : max(0, x + width)] = 255
    confidence = mask // 255 * np.uint8(128 + odds * SCORE_PER_LOG_ODDS)
    return Detection(mask, mask, confidence, mask * changing, **fields)


def observe(detections, fps=10, **settings):
    finder = MotionFinder(PipelineSettings(**settings))
    return [finder.find(each, index / fps).observation for index, each in enumerate(detections)]
