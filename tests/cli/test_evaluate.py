import json
import sys
from functools import partial

import cv2
import numpy as np
import pytest

from tests.evaluation.layouts import footage, write_cdnet, write_packed
from tests.support.terminal import run_on_terminal

OURS = ["Subtractor", "KDESubtractor", "ClusterPositionSubtractor"]
MEASURES = ["recall", "specificity", "fpr", "fnr", "pwc", "precision", "f_measure"]


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    write_cdnet(folder / "[red]lawn $x^$", suffix="jpg")
    write_packed(folder / "path", footage(1))
    return folder


@pytest.fixture
def evaluate(command):
    return partial(command, "evaluate")


@pytest.fixture
def results(evaluate):
    def run(*arguments):
        status, output, errors = evaluate(*arguments, "--json")
        assert (status, errors) == (0, "")
        return json.loads(output)["results"]

    return run


def test_json_gives_seven_measures_for_each_scene_and_their_mean(results, scenes):
    found = results(scenes, "--peers")
    assert [result["method"] for result in found] == [*OURS, "MOG2", "KNN"]
    for result in found:
        assert list(result["mean"]) == MEASURES
        lawn, path = result["scenes"]["[red]lawn $x^$"], result["scenes"]["path"]
        assert result["mean"] == pytest.approx({name: (lawn[name] + path[name]) / 2 for name in MEASURES})
        assert sum(path[count] for count in ("tp", "fp", "fn", "tn")) == 20 * 96 * 72
    assert found[1]["mean"]["f_measure"] > 0.5


def test_the_table_says_what_the_json_says(evaluate, results, scenes):
    [result] = results(scenes, "-m", "kde")
    status, output, _ = evaluate(scenes, "--method", " KDESubtractor")
    heading, *lines = output.splitlines()
    assert (status, heading.split()[0]) == (0, "KDESubtractor")
    for line, (name, row) in zip(lines, [*result["scenes"].items(), ("mean", result["mean"])], strict=True):
        assert line.removeprefix(name).split() == [f"{row[measure]:.3f}" for measure in MEASURES]


def test_a_sweep_covers_every_combination_of_the_methods_that_have_its_keys(evaluate, results, scenes):
    found = results(scenes / "path", "-s", "kernel=all", "-s", "Bandwidth = 20, 40", "-s", "threshold=paper")
    assert (
        len({(result["settings"]["kernel"], result["settings"]["bandwidth"]) for result in found}) == len(found) == 18
    )
    assert {(result["method"], result["settings"]["threshold"]) for result in found} == {("KDESubtractor", 0.85)}

    _, *lines = evaluate(scenes / "path", "--set", "clusters=3,4,4,6", "--set", "threshold=0.3,0.6")[1].splitlines()
    assert len(lines) == 6
    assert any(line.startswith("ClusterPositionSubtractor clusters=6 threshold=0.3 ") for line in lines)
    f_measures = [float(line.split()[-1]) for line in lines]
    assert f_measures == sorted(f_measures, reverse=True)


def test_a_cameras_settings_and_geometry_are_used(results, scenes, tmp_path):
    config = tmp_path / "edgekde.toml"
    config.write_text('[cameras.a]\nsource = "0"\n[cameras.b]\nsource = "1"\nsensitivity = 0.9\nrotate = 90\n')
    config.write_text(config.read_text() + "crop = [0, 0, 1, 0.5]\n")
    default, kde = results(scenes / "path", "-m", "default,kde", "--config", config, "--camera", "b")
    assert default["settings"]["sensitivity"] == 0.9
    counts = kde["scenes"]["path"]
    assert counts["tp"] + counts["fn"] == sum(np.count_nonzero(labels[:, :48]) for _, labels in footage(1)[10:])
    assert counts["f_measure"] > 0.5


def test_a_cameras_ignore_areas_are_not_scored(results, scenes, tmp_path):
    config = tmp_path / "edgekde.toml"
    config.write_text('[cameras.a]\nsource = "0"\nignore.road.points = [[0, 0], [0.25, 0], [0.25, 1], [0, 1]]\n')
    counts = results(scenes / "path", "-m", "kde", "--config", config)[0]["scenes"]["path"]
    assert sum(counts[count] for count in ("tp", "fp", "fn", "tn")) == pytest.approx(20 * 72 * 72, abs=20 * 72)


def test_the_frame_rate_can_be_given(results, scenes):
    usual, same, slow = (results(scenes, "-m", "kde", *rate) for rate in ((), ("--fps", 25), ("--fps", 1)))
    assert usual == same != slow


def test_a_plot_and_a_sheet_are_drawn_and_replace_no_file_unasked(evaluate, results, scenes, tmp_path):
    plot, sheet = tmp_path / "curves.SVG", tmp_path / "sheet.png"
    arguments = scenes, "-m", "kde,mog2", "-s", "bandwidth=20,40", "--plot", plot, "--sheet", sheet
    sheet.write_text("mine")
    assert "--overwrite" in evaluate(*arguments)[2]
    assert (sheet.read_text(), plot.exists()) == ("mine", False)
    assert results(*arguments, "--overwrite") == results(*arguments[:5])
    assert all(text in plot.read_text() for text in ("KDESubtractor bandwidth=40", "MOG2", "Precision"))
    assert cv2.imread(str(sheet)).shape[1] > 800


def test_plotting_without_the_extra_says_what_to_install(evaluate, scenes, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "edgekde[plot]" in evaluate(scenes, "--plot", tmp_path / "curves.png")[2]
    assert evaluate(scenes, "-m", "mog2")[0] == 0


def test_a_scene_without_foreground_is_pointed_out(evaluate, tmp_path):
    status, _, errors = evaluate(write_cdnet(tmp_path / "empty", footage()[:9], first=2), "-m", "kde")
    assert status == 0
    assert "empty has no foreground" in errors


MANY = ",".join(map(str, range(1, 51)))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-m", "mog"], "did you mean mog2?"),
        (["-s", "bandwith=20"], "did you mean bandwidth?"),
        (["-m", "cluster", "-s", "kernel=cosine"], "no setting of ClusterPositionSubtractor"),
        (["-s", "bandwidth"], "KEY=VALUE"),
        (["-s", "kernel=box"], "'cosine'"),
        (["-s", "clusters=1,4"], "clusters=1: must be greater than or equal to 2"),
        (["-s", "threshold=nan"], "finite"),
        (["-s", f"samples={MANY}", "-s", f"bandwidth={MANY}"], "2500 combinations"),
        (["-s", f"samples={MANY}", "--sheet", "a.png"], "at most 30 methods"),
        (["-s", f"samples={MANY}", "--plot", "a.png"], "at most 40 curves"),
        (["--fps", "0"], "--fps"),
        (["--plot", "a.txt"], "must end in .png"),
        (["--plot", "missing/a.png"], "cannot be written"),
        (["--plot", "a.png", "--sheet", "./a.png"], "same file"),
    ],
)
def test_a_bad_argument_gets_one_line(evaluate, scenes, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    status, output, errors = evaluate(scenes, *arguments)
    assert (status, output, errors.count("\n")) == (1, "", 1)
    assert cause in errors


def test_a_terminal_sees_progress_while_a_pipe_gets_clean_json(scenes):
    output, shown = run_on_terminal("evaluate", scenes, "-m", "kde", "--json")
    assert json.loads(output)["scenes"]["path"] == {"fps": 25, "frames": 30, "scored_frames": 20}
    assert b"60/60" in shown
