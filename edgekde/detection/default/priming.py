"""Learning a recording's background by looking ahead, so that its first second counts too."""

from collections.abc import Sequence

import cv2

from edgekde.detection.default.background import Background
from edgekde.detection.default.detail import STEPS_PER_LEVEL
from edgekde.detection.settings import Provider
from edgekde.types import Image, Picture

# Long enough for most visitors to have left the place where the first frame shows them.
LOOK_AHEAD_S, SAMPLE_STEP_S = 4.0, 0.25
_UPDATE_S = 0.5  # what each picture counts for: they are few, but are learnt with hindsight
# A cell is kept out of the background while its change is above so many times its median change, plus so much.
_UNUSUAL_TIMES, _UNUSUAL_PLUS = 2, 2 * STEPS_PER_LEVEL


def primed_background(ahead: Sequence[Picture], provider: Provider) -> Background:
    """It starts from the pictures' median, which holds no passing object, and then learns them from last to second.

    It so ends in the light of the recording's start, and knows each place's usual change without any passer-by's.
    """
    colours = [picture.chroma for picture in ahead if picture.chroma]
    chroma = (_median([blue for blue, _ in colours]), _median([red for _, red in colours])) if colours else None
    background = Background(
        Picture(_median([picture.luma for picture in ahead]), chroma, ahead[0].full_range), provider
    )
    changes = [background.compare(picture).detail_change.cells for picture in ahead]
    limit = cv2.convertScaleAbs(_median(changes), None, _UNUSUAL_TIMES, _UNUSUAL_PLUS)
    for picture, change in zip(ahead[:0:-1], changes[:0:-1], strict=True):
        background.move_on(_UPDATE_S)
        comparison = background.compare(picture)
        background.look_up(comparison, frozen=False)
        background.update(comparison, cv2.compare(change, limit, cv2.CMP_GT), None, _UPDATE_S)
        background.detail.remember(picture.luma, 0, background.age_s)
    background.move_on(SAMPLE_STEP_S)
    return background


def _median(planes: list[Image]) -> Image:
    """Sorting by exchanges between whole planes is many times faster than sorting each pixel's values."""
    planes = planes.copy()
    for sweep in range(len(planes)):
        for index in range(sweep % 2, len(planes) - 1, 2):
            pair = planes[index], planes[index + 1]
            planes[index : index + 2] = cv2.min(*pair), cv2.max(*pair)
    return planes[len(planes) // 2].copy()
