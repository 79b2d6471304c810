"""What the default detector's parts tell the fusion graph."""

import numpy as np
import onnx
import pytest

from edgekde.detection import Subtractor
from edgekde.detection.default.absorption import Absorption
from edgekde.detection.default.background import Background
from edgekde.detection.default.evidence_planes import Block, Cell
from edgekde.detection.default.fusion import Fusion
from edgekde.detection.default.gate import Gate
from edgekde.detection.runtime import Graph
from edgekde.pipeline import PipelineSettings, steps
from edgekde.synthetic.scene import frame_times
from edgekde.types import InputError, Picture, Size
from tools import trials
from tools.build_models import MODELS

PATCH, IN_PATCH = np.s_[80:160, 40:120], np.s_[12:18, 7:13]


def stripes(patch=None):
    luma = np.tile(np.repeat(np.array([60, 100, 150, 210], np.uint8), 80), (240, 1))
    if patch is not None:
        luma[PATCH] = patch
    return Picture(luma)


def planes(background, picture, learn_s=0):
    comparison = background.compare(picture)
    background.look_up(comparison, frozen=False)
    evidence = background.evidence(comparison, background.whole)
    if learn_s:
        background.move_on(learn_s)
        background.update(comparison, np.zeros((60, 80), np.uint8), None, learn_s)
    return evidence


def test_a_change_that_keeps_coming_back_gains_density():
    background = Background(stripes(), "cpu")
    for _ in range(50):
        planes(background, stripes(), 0.4)
    before = planes(background, stripes(170)).blocks[Block.DETAIL_DENSITY][IN_PATCH]
    for index in range(100):
        planes(background, stripes(170 if index % 3 == 0 else None), 0.4)
    after = planes(background, stripes(170)).blocks[Block.DETAIL_DENSITY][IN_PATCH]
    assert before.max() == 0
    assert after.min() > 40


def test_what_was_learnt_without_being_asked_for_is_all_in_the_next_evidence():
    asked, unasked = Background(stripes(), "cpu"), Background(stripes(), "cpu")
    for patch in range(70, 170, 10):
        planes(asked, stripes(patch), 0.4)
        comparison = unasked.compare(stripes(patch))
        unasked.look_up(comparison, frozen=False)
        unasked.move_on(0.4)
        unasked.update(comparison, np.zeros((60, 80), np.uint8), None, 0.4)
    one, other = planes(asked, stripes(160)), planes(unasked, stripes(160))
    np.testing.assert_equal((one.cells, one.blocks), (other.cells, other.blocks))
    assert other.blocks[Block.BACKGROUND_SEEN].min() > 100
    assert other.cells[Cell.BEYOND_NEIGHBOURS, 24:36, 14:26].max() < 4 * 50


def test_a_quiet_scene_needs_the_papers_graphs_only_when_they_learn(monkeypatch):
    subtractor, looked_up_s, look_up = Subtractor(), [], Background.look_up

    def noted(*arguments, frozen):
        looked_up_s.append(time_s)
        look_up(*arguments, frozen)

    monkeypatch.setattr(Background, "look_up", noted)
    for time_s in frame_times(3.9, 10):
        subtractor.detect(stripes(170 if time_s == 3.4 else None), time_s)
    assert np.diff(looked_up_s[1:4]) == pytest.approx(0.8)  # at every second update
    assert looked_up_s[4] == 3.4


def test_cluster_positions_tell_a_new_rank_in_brightness_from_new_light():
    background = Background(stripes(), "cpu")
    darker = Picture(stripes().luma // 2)
    assert planes(background, darker).blocks[Block.CLUSTER_POSITION][IN_PATCH].min() > 64
    assert planes(background, stripes(210)).blocks[Block.CLUSTER_POSITION][IN_PATCH].max() < 5


def test_texture_that_cells_average_away_shows_in_the_planes_of_detail():
    weave = (100 + 20 * (np.indices((240, 320))[0] // 2 % 2)).astype(np.uint8)
    cells = planes(Background(Picture(weave), "cpu"), Picture(np.roll(weave, 2, 0))).cells[:, 5:-5, 5:-5]
    assert cells[Cell.SLOW_BRIGHTNESS_CHANGE].max() <= 1
    assert min(cells[Cell.DETAIL_CHANGE].min(), cells[Cell.TEXTURE_CHANGE].min()) >= 4 * 20


@pytest.mark.parametrize(("switched", "absorbed"), [(255, True), (0, False)])
def test_a_patch_that_came_with_a_switch_of_the_light_is_soon_absorbed_however_noisy(switched, absorbed):
    score, evidence = np.zeros((120, 160), np.uint8), np.zeros((len(Block), 30, 40), np.uint8)
    score[40:80, 40:80] = evidence[Block.BACKGROUND_SEEN] = 255
    evidence[Block.RECENT_TEMPORAL_CHANGE], evidence[Block.LIGHT_SWITCHED] = 60, switched
    absorption = Absorption((30, 40), still_s=60)
    for _ in range(6):
        absorption.update(score, evidence, None, 0.4)
        evidence[Block.LIGHT_SWITCHED] = 0
    assert (absorption.cells is not None) == absorbed


def test_a_switch_of_the_light_is_passed_on_for_about_a_second():
    subtractor, switched_s = Subtractor(), []
    for time_s in frame_times(9, 10):
        luma = stripes().luma // (1 if time_s < 5 else 2)
        if time_s > 3:
            luma[80:160, round(30 * time_s) - 80 :][:, :40] = 250
        if subtractor.detect(Picture(luma), time_s).light_switched:
            switched_s.append(time_s)
    assert (switched_s[0], switched_s[-1]) == pytest.approx((5, 6.3), abs=0.4)


def test_a_graph_made_for_other_planes_is_refused():
    model = onnx.load(MODELS / "fusion.onnx")
    (entry,) = (entry for entry in model.metadata_props if entry.key == "cell_planes")
    assert Fusion(Graph(model.SerializeToString()))
    entry.value = entry.value.replace("texture", "grain")
    with pytest.raises(InputError, match="another version"):
        Fusion(Graph(model.SerializeToString()))


@pytest.mark.parametrize("name", ["distant", "creeps", "dim-visitor"])
def test_the_quiet_test_passes_what_the_graph_would_find_in_every_frame(name, monkeypatch):
    def visit():
        trial = trials.stage(name, 0, Size(320, 240))
        frames = trials.frames(trial.scene, (trial.enter_s - 8 + time_s for time_s in frame_times(14, 10)))
        seen = [(step.detection.quiet, step.finished) for step in steps(frames, PipelineSettings())]
        (event,) = (event for _, finished in seen for event in finished)
        return sum(quiet for quiet, _ in seen), (event.start, event.announced, event.end)

    quiet_frames, gated = visit()
    monkeypatch.setattr(Gate, "detail_changed", lambda _, change: np.ones_like(change))
    none, ungated = visit()
    assert quiet_frames > 60 > none == 0
    # The two runs learn at different times, so either may be a little ahead. The quiet test must not be behind.
    start_late_s, announced_late_s, end_late_s = np.subtract(gated, ungated)
    assert max(start_late_s, announced_late_s, -end_late_s) < 0.11
