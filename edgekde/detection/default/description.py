"""A frame's result, with all that the event stages want to know about it."""

import cv2
import numpy as np

from edgekde.detection.default.evidence_planes import Block
from edgekde.detection.default.scene_model import Result, SceneModel
from edgekde.types import SCORE_PER_LOG_ODDS, Detection

# A pixel is changing when its temporal change passes so many times its block's usual one, plus so many grey levels.
# Noise must all but never do so.
_NOISE_TIMES, _NOISE_PLUS = 2.5, 2
_USUAL_STEPS_PER_LEVEL = 8  # of the plane USUAL_TEMPORAL_CHANGE
_LIKELY = 128 + 0 * SCORE_PER_LOG_ODDS
_NEAR = np.ones((9, 9), np.uint8)  # what moves this close to an outline is mostly its shadow, or the place that it left


def describe(result: Result, model: SceneModel, warming_up: bool) -> Detection:
    evidence, nothing = result.evidence, model.nothing
    if evidence is None or result.score is None or result.visitor_odds is None:
        return Detection(nothing, nothing, nothing, nothing, model.light, warming_up, quiet=evidence is None)
    place, size = evidence.window.pixels, evidence.change.shape[::-1]
    confidence, changing = np.zeros((2, *nothing.shape), np.uint8)
    odds = result.visitor_odds
    cv2.resize(cv2.addWeighted(odds, SCORE_PER_LOG_ODDS, odds, 0, 128, dtype=cv2.CV_8U), size, confidence[place])
    usual = evidence.blocks[Block.USUAL_TEMPORAL_CHANGE]
    noise = cv2.resize(cv2.convertScaleAbs(usual, None, _NOISE_TIMES / _USUAL_STEPS_PER_LEVEL, _NOISE_PLUS), size)
    cv2.compare(evidence.temporal_change, noise, cv2.CMP_GT, changing[place])
    mask = cv2.threshold(result.score, 127, 255, cv2.THRESH_BINARY)[1]
    # Of a visitor who was there from the start, or is behind twigs, only the moving parts may be known.
    moving = (confidence[place] > _LIKELY) & (evidence.change > noise) & (cv2.dilate(mask[place], _NEAR) == 0)
    cv2.copyTo(changing[place], moving.view(np.uint8), mask[place])
    return Detection(mask, result.score, confidence, changing, model.light, warming_up)
