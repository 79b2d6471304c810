"""Many recordings in one `scan`."""

import csv
import json
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest

from tests.support.daemon import EDGEKDE
from tests.support.terminal import run_on_terminal
from tests.support.videos import remux, write_video
from tests.support.waiting import wait_until


@pytest.fixture
def card(busy, calm, tmp_path):
    (tmp_path / "card/day 2").mkdir(parents=True)
    for name, video in {"1.mp4": busy, "3.mp4": calm, "day 2/[b]4.MP4": busy}.items():
        shutil.copy(video, tmp_path / "card" / name)
    return "card"


def test_bad_files_do_not_stop_the_rest_and_never_pass_for_empty(scan, card, calm):
    Path("card/2.mp4").write_text("not a video")
    whole = remux(calm, Path("whole.mkv")).read_bytes()
    Path("card/5.mkv").write_bytes(whole[: len(whole) * 3 // 4])
    status, output, errors = scan(card, "absent.mp4", "--jobs", 2)
    assert status == 1
    assert [line for line in output.splitlines() if line.startswith("card")] == [
        "card/1.mp4: 1 event in 0:12.0.",
        "card/3.mp4: no events in 0:03.0.",
        "card/day 2/[b]4.MP4: 1 event in 0:12.0.",
    ]
    assert output.endswith(
        "With motion: 2\n  card/1.mp4\n  card/day 2/[b]4.MP4\nWithout motion: 1\n"
        "Could not be read in full: 3\n  card/2.mp4\n  card/5.mkv\n  absent.mp4\n"
    )
    assert [line.split()[1] for line in errors.splitlines()] == ["card/2.mp4", "card/5.mkv", "absent.mp4:"]
    assert scan("card/5.mkv")[:2] == (1, "")


def test_a_file_has_the_same_events_alone_and_after_others(events, card):
    [alone] = events("card/1.mp4")
    assert events(card, "--jobs", 1) == [alone, alone | {"file": "card/day 2/[b]4.MP4"}]


def test_reading_ahead_on_another_core_changes_no_event(events, visit_images):
    write_video("large.mp4", (cv2.resize(image, (960, 720)) for image in visit_images[20:90]))
    [event] = events("large.mp4", "--jobs", 1)
    assert events("large.mp4", "--jobs", 2) == [event]


def test_csv_holds_what_json_does_and_no_formula(scan, events, busy):
    shutil.copy(busy, '=1,"2".mp4')
    arguments = ('=1,"2".mp4', "--set", 'zones."@all".points=[[0,0],[1,0],[1,1],[0,1]]')
    [event], [row] = events(*arguments), csv.DictReader(scan(*arguments, "--csv")[1].splitlines())
    assert (row["file"], row["zones"]) == ('./=1,"2".mp4', "'@all")
    assert [float(row[key]) for key in ("start", "end")] == pytest.approx([event["start"], event["end"]], abs=1e-3)
    assert [int(row[key]) for key in ("left", "top", "right", "bottom")] == event["extent"]


def test_crossings_are_in_every_format_and_summed_over_the_files(scan, events, card):
    # The visitor walks to the right, which is to the right-hand side of a line that runs up the picture.
    gate = ("--set", "lines.gate.points=[[0.5, 1], [0.5, 0]]")
    [event] = events("card/1.mp4", *gate)
    [crossing] = event["crossings"]
    assert (crossing["line"], crossing["direction"]) == ("gate", "in")
    assert crossing["time"] == pytest.approx(6.5, abs=0.5)
    [row] = csv.DictReader(scan("card/1.mp4", *gate, "--csv")[1].splitlines())
    assert (row["in:gate"], row["out:gate"]) == ("1", "0")
    output = scan(card, *gate, "--jobs", 1)[1]
    assert output.count("gate: 1 in, 0 out") == 2
    assert "Crossings of gate: 2 in, 0 out" in output


def test_the_drawn_video_shows_a_mask_files_outline_and_a_lines_arrow(events, calm):
    mask = np.full((24, 32), 255, np.uint8)
    mask[:, :8] = 0
    cv2.imwrite("mask.png", mask)
    areas = ("--set", "zones.a.mask_file=mask.png", "--set", "lines.b.points=[[0.5, 0.7], [1, 0.7]]")
    events(calm, *areas, "--output", "drawn.mp4")
    image = cv2.VideoCapture("drawn.mp4").read()[1].astype(int)
    change = np.abs(image - cv2.VideoCapture(str(calm)).read()[1]).sum(axis=2)
    assert change[150:200, 80:90].max(axis=1).min() > 60
    assert change[178, 240] > 100 > change[158, 240]


def test_segments_read_as_one_give_the_event_of_the_whole(scan, events, busy):
    Path("segments").mkdir()
    for name, first, last in (("9", 0, 40), ("10", 40, 70), ("11", 70, 120)):
        remux(busy, f"segments/{name}.mp4", range(first, last).__contains__, -first / 10)
    [whole], [joined] = events(busy), events("segments", "--continuous")
    assert joined["file"] == "segments/10.mp4"
    assert joined["start_in_file"] == pytest.approx(joined["start"] - 4)
    assert [joined["start"], joined["end"]] == pytest.approx([whole["start"], whole["end"]], abs=0.21)

    Path("segments/9b.mp4").touch()
    status, output, errors = scan("segments", "--continuous")
    assert (status, errors) == (1, "edgekde: segments/9b.mp4 is empty\n")
    assert "With motion: 2\n  segments/10.mp4\n  segments/11.mp4\nWithout motion: 1\n" in output


def test_set_changes_one_setting_and_keeps_the_rest_of_the_config(events, busy):
    Path("a.toml").write_text("[cameras.a]\nsource = 0\ncrop = [0, 0, 1, 0.95]\nmin_area = 0.9\n")
    assert events(busy, "-c", "a.toml", "--set", "flip=horizontal") == []
    [event] = events(busy, "-c", "a.toml", "--set", "min_area = 0.001")
    assert event["size"] == [320, 228]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--set", "sensitivity"], "KEY=VALUE"),
        (["--set", "a b=1"], "KEY=VALUE"),
        (["--set", "sensitivity=7"], "--set: sensitivity: must be less"),
        (["--set", "sensitivty=0.7"], "did you mean sensitivity?"),
        (["--set", "zones.a.points=1"], "zones.a.points: must be a list"),
        (["--set", "fps=5"], "use --fps"),
        (["--set", "password=Zq7"], "has no effect"),
        (["--set", "provider=tensorrt"], "provider tensorrt"),
        (["--fps", "0"], "frame rate"),
        (["--jobs", "0"], "from 1 to"),
        (["--output", "a.mp4"], "--continuous"),
    ],
)
def test_a_bad_option_is_refused_once_for_all_files(scan, busy, calm, arguments, cause):
    status, output, errors = scan(busy, calm, "--jobs", 1, *arguments)
    assert (bool(status), output, errors.count("\n")) == (True, "", 1)
    assert cause in errors
    assert "Zq7" not in errors


def test_a_terminal_gets_one_bar_for_all_files(card, tmp_path):
    output, shown = run_on_terminal("scan", tmp_path / card, "--json")
    assert len(output.splitlines()) == 2
    assert b"3/3 files" in shown


@contextmanager
def scanning(*arguments):
    """A scan in a process group of its own, as a shell starts it."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen([*EDGEKDE, "scan", "--json", *map(str, arguments)], start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def workers(process):
    return [child for child in process.children() if "--multiprocessing-fork" in child.cmdline()]


def test_a_worker_that_dies_costs_only_its_file(calm, busy):
    with scanning(calm, busy, "--jobs", 1) as process:
        wait_until(lambda: workers(process))[0].kill()
        output, errors = process.communicate()
    assert (process.wait(), json.loads(output)["file"]) == (1, str(busy))
    assert f"{calm} could not be scanned: its process died" in errors
    assert "Without motion: 0" in errors


@pytest.mark.parametrize("moment", ["as workers start", "after an event"])
def test_ctrl_c_stops_every_worker_and_says_what_is_not_finished(moment, busy, tmp_path):
    for number in range(200):
        os.link(busy, tmp_path / f"{number}.mp4")
    with scanning(tmp_path, "--jobs", 2) as process:
        wait_until(lambda: len(workers(process)) == 2)
        started = workers(process)
        if moment == "after an event":
            # The workers leave Ctrl-C to their parent, and each goes on from file to file.
            for worker in started:
                worker.send_signal(signal.SIGINT)
            assert [Path(json.loads(process.stdout.readline())["file"]).stem for _ in range(3)] == ["0", "1", "2"]
            assert workers(process) == started
        os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate()[1]
    assert process.wait() == 130
    assert "Not finished" in errors
    assert "Traceback" not in errors
    assert not any(worker.is_running() for worker in started)
