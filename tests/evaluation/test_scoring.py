from dataclasses import replace

import cv2
import numpy as np
import pytest

import edgekde
from edgekde.detection.base import BaseSubtractor
from edgekde.detection.scaling import enlarge_mask
from edgekde.evaluation import LabelledScene, evaluate, find_scenes, scoring, sweep
from edgekde.evaluation.sheets import Sheet
from edgekde.sources import Recording, SourceSettings
from edgekde.sources.geometry import Geometry
from edgekde.types import InputError
from tests.evaluation.layouts import FIRST_SCORED, footage, write_cdnet, write_packed


def scene_of(frames, name="garden"):
    def stream():
        for index, (image, labels) in enumerate(frames):
            yield image, labels if index >= FIRST_SCORED else None

    return LabelledScene(name, 10, range(FIRST_SCORED, len(frames)), stream)


@pytest.mark.parametrize("name", ["Subtractor", "KDESubtractor", "ClusterPositionSubtractor", "MOG2"])
def test_counts_equal_those_of_a_plain_loop(tmp_path, name):
    folder = write_packed(tmp_path / "garden")
    model = cv2.createBackgroundSubtractorMOG2() if name == "MOG2" else getattr(edgekde, name)(fps=25)
    capture = cv2.VideoCapture(str(folder / "video.mp4"))
    masks = [model.apply(capture.read()[1]) for _ in footage()]
    if name == "Subtractor":
        with Recording(SourceSettings(source=folder / "video.mp4")) as recording:
            model.reset()
            masks = [enlarge_mask(model.detect(frame.picture).score, frame.source_size) for frame in recording]
    if name == "MOG2":
        masks = [cv2.medianBlur(cv2.inRange(mask, 255, 255), 5) for mask in masks]
    found, wanted = np.array(masks[FIRST_SCORED:]) > 0, np.load(folder / "labels.npz")["labels"] > 0

    counts = evaluate(find_scenes(folder), sweep(name))[0].counts["garden"]
    assert counts.tp == (found & wanted).sum() > 0
    assert (counts.fp, counts.fn, counts.tn) == (
        (found > wanted).sum(),
        (found < wanted).sum(),
        (~(found | wanted)).sum(),
    )


@pytest.mark.parametrize("write", [write_cdnet, write_packed])
def test_the_default_detector_gets_the_decoders_planes_turned_as_the_labels_are(write, tmp_path, monkeypatch):
    monkeypatch.delattr(BaseSubtractor, "apply")
    scene = find_scenes(write(tmp_path / "garden"))[0].seen_through(Geometry(90, "vertical"))
    assert evaluate([scene], sweep("Subtractor"))[0].mean.precision > 0.6


@pytest.mark.parametrize(("budget", "passes"), [(2**30, 1), (1, 4)])
def test_a_sweep_gives_what_each_setting_gives_alone_in_as_few_passes_as_fit(monkeypatch, budget, passes):
    scenes = [scene_of(footage(seed), str(seed)) for seed in (0, 1)]
    methods = [
        *sweep("KDESubtractor", {"threshold": (0.1, 0.5), "kernel": ("cosine", "uniform")}),
        *sweep("ClusterPositionSubtractor", {"clusters": (3, 5), "threshold": (0.2, 0.7)}),
    ]
    monkeypatch.setattr(scoring, "_PASS_BYTES", budget)
    heard = []
    results = evaluate(scenes, methods, lambda *progress: heard.append(progress))
    assert heard[-1] == ("1", passes * 60, passes * 60)
    assert len({result.counts["1"] for result in results}) == len(methods)
    for method, result in zip(methods, results, strict=True):
        assert result.counts["1"] == evaluate(scenes[1:], [method])[0].counts["1"]


def test_a_frozen_model_never_learns_what_stays():
    wall, nothing = np.full((8, 8, 3), 50, np.uint8), np.zeros((8, 8), np.uint8)
    scene = scene_of([(wall, nothing)] * FIRST_SCORED + [(wall + 150, nothing + 255)] * 100)
    methods = [*sweep("KDESubtractor"), *sweep("MOG2")]
    assert [result.mean.recall for result in evaluate([replace(scene, frozen_from=FIRST_SCORED)], methods)] == [1, 1]
    assert all(result.mean.recall < 0.7 for result in evaluate([scene], methods))


def test_labels_that_score_nothing_are_refused():
    with pytest.raises(InputError, match="garden: its labels mark no pixel"):
        evaluate([scene_of([(image, np.full_like(labels, 170)) for image, labels in footage()])], sweep("MOG2"))


def test_a_sheet_shows_each_mask_of_the_frames_with_most_foreground(monkeypatch):
    monkeypatch.setattr(scoring, "_PASS_BYTES", 1)
    scenes, methods = [scene_of(footage())], sweep("KDESubtractor", {"bandwidth": (1, 255)})
    sheet = Sheet(scenes, methods)
    evaluate(scenes, methods, observe=sheet.observe)
    rows = np.reshape(sheet.figure().axes, (4, 4))
    for first, row in zip(range(10, 30, 5), rows, strict=True):
        index = max(range(first, first + 5), key=lambda index: footage()[index][1].sum())
        frame, labels, keen, blind = (np.asarray(axes.images[0].get_array()) for axes in row)
        assert np.array_equal(frame[..., ::-1], footage()[index][0])
        assert np.array_equal(labels.min(axis=2), footage()[index][1])
        assert (keen == (230, 120, 0)).all(axis=2).any()
        assert np.array_equal((blind == (60, 150, 255)).all(axis=2), footage()[index][1] > 0)
