from dataclasses import replace

import numpy as np
import pytest

from edgekde.evaluation import LabelledScene
from edgekde.synthetic import visit
from tools.papers import clusters, defaults, kernels
from tools.papers.common import FPS
from tools.papers.scenes import DYNAMICS, dynamics, generated_scenes, restlessness, thinned


@pytest.fixture(scope="module")
def scene():
    frames = list(visit(size=(48, 36), fps=10, duration_s=4, enter_s=3, leave_s=4))
    frames = [(image.clip(30, 225), labels if index >= 32 else None) for index, (image, labels) in enumerate(frames)]
    return LabelledScene("garden", 10, range(32, 40), lambda: (frame for frame in frames))


def rows(output, start):
    return [line.strip("| ").split(" | ")[1:] for line in output.splitlines() if line.startswith(f"| {start} |")]


def test_the_first_papers_experiments(scene, tmp_path, capsys):
    kernels.experiment([scene], tmp_path)
    output = capsys.readouterr().out
    assert all(len(rows(output, kernel)) == 2 for kernel in kernels.KERNELS)
    assert float(rows(output, "cosine")[0][0].split()[0]) > 0.6
    assert max(map(float, rows(output, "equation 11")[0])) > 0.6
    assert rows(output, "20 is the best bandwidth")[0][0] in ("yes", "no")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kernels-sheet.png", "papers-kernels.png"]


def test_the_second_papers_experiments(scene, tmp_path, capsys):
    clusters.experiment([scene], tmp_path)
    output = capsys.readouterr().out
    [_, ours], [_, kde] = rows(output, "ClusterPositionSubtractor"), rows(output, "KDESubtractor")
    assert len(set(ours)) == 1
    assert max(float(kde[0]), float(kde[-1])) < 0.5 < min(float(ours[0]), float(kde[2]))
    assert [len(rows(output, count)[0]) for count in (3, 4, 5, 6)] == [5] * 4
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clusters-sheet.png", "papers-clusters.png"]


def test_the_study_of_the_defaults(scene, tmp_path, capsys):
    defaults.experiment([scene], tmp_path)
    kde, cluster = rows(capsys.readouterr().out, "the defaults")
    assert all(0 < float(row[0]) <= float(row[1]) for row in (kde, cluster))


def test_generated_scenes_are_static_mild_and_severe():
    assert tuple(dynamics(restlessness(thinned(scene, FPS))) for scene in generated_scenes(1)) == DYNAMICS


def test_thinning_keeps_each_label_with_its_frame_and_keeps_sparse_labels():
    def numbered():
        return ((np.array(index), np.array(index) if index >= 13 else None) for index in range(40))

    scene = LabelledScene("numbers", 25, range(13, 40), numbered)
    slow = thinned(scene, 2.5)
    assert (slow.fps, slow.scored, list(slow.frames())) == (2.5, [1, 2, 3], [(3, None), (13, 13), (23, 23), (33, 33)])
    assert thinned(replace(scene, scored=[13, 20, 39]), 2.5).scored == [13, 20, 39]
