import numpy as np
import pytest

from edgekde.detection import planes
from edgekde.detection.patience import Patience


@pytest.mark.parametrize(("light_step", "stirring", "learnt"), [(30, 1, True), (30, 30, False), (0, 0, False)])
def test_a_patch_that_came_with_the_light_is_learnt_unless_much_of_it_stirs(light_step, stirring, learnt):
    score = np.zeros((120, 160), np.uint8)
    score[40:80, 40:64] = 200
    evidence = np.ones((planes.BLOCK_PLANES, 30, 40), np.float32)
    evidence[planes.STIR, 10:20, 10:16].flat[:stirring] = 2.5
    patience = Patience((30, 40), still_s=60)
    for lesson in range(8):
        patience.update(score, evidence, light_step * (lesson == 0), 0.4)
    assert (patience.absorb is not None) == learnt
