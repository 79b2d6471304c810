"""A frame's result, with all that the event stages want to know about it."""

import cv2
import numpy as np

from edgekde.detection.default.absorption import light_just_switched
from edgekde.detection.default.evidence_planes import Block
from edgekde.detection.default.fusion import as_score
from edgekde.detection.default.scene_model import Result, SceneModel
from edgekde.types import Detection, Image

# A pixel is changing when its temporal change passes so many times its block's usual one, plus so many grey levels.
# Noise must all but never do so.
_NOISE_TIMES, _NOISE_PLUS = 2.5, 2
_USUAL_STEPS_PER_LEVEL = 8  # of the plane USUAL_TEMPORAL_CHANGE
_LIKELY = 128  # even odds of a visitor


def describe(result: Result, model: SceneModel, warming_up: bool) -> Detection:
    evidence, nothing = result.evidence, model.nothing
    if evidence is None or result.score is None or result.visitor_odds is None:
        return Detection(
            nothing,
            nothing,
            nothing,
            nothing,
            model.light,
            warming_up,
            quiet=evidence is None or result.comparison is None,
        )
    place, size = evidence.window.pixels, evidence.change.shape[::-1]
    confidence, changing = np.zeros((2, *nothing.shape), np.uint8)
    confidence[place] = cv2.resize(as_score(result.visitor_odds), size)
    usual = evidence.blocks[Block.USUAL_TEMPORAL_CHANGE]
    noise = cv2.resize(cv2.convertScaleAbs(usual, None, _NOISE_TIMES / _USUAL_STEPS_PER_LEVEL, _NOISE_PLUS), size)
    cv2.compare(evidence.temporal_change, noise, cv2.CMP_GT, changing[place])
    mask = cv2.threshold(result.score, 127, 255, cv2.THRESH_BINARY)[1]
    likely = cv2.threshold(confidence[place], _LIKELY, 255, cv2.THRESH_BINARY)[1]
    _add_moving_parts(mask[place], likely, changing[place] & cv2.compare(evidence.change, noise, cv2.CMP_GT))
    switched = light_just_switched(evidence.blocks)
    return Detection(
        mask,
        result.score,
        confidence,
        changing,
        model.light,
        warming_up,
        light_switched=switched,
        luma=result.picture.luma,
        background=model.background.detail.reference,
    )


def _add_moving_parts(mask: Image, likely: Image, moving: Image) -> None:
    """Of a visitor who is tiny, behind twigs or there from the start, little may be known but the parts that move.

    Those join the mask in each `likely` patch where they outnumber it. Beside a good outline they are only its shadow.
    """
    extra = cv2.subtract(cv2.bitwise_and(moving, likely), mask)
    if not cv2.hasNonZero(extra):
        return
    for outline in cv2.findContours(likely, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(outline)
        patch = np.s_[y : y + height, x : x + width]
        if cv2.countNonZero(extra[patch]) > cv2.countNonZero(mask[patch]):
            mask[patch] |= extra[patch]
