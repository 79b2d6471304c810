import json
import os
import subprocess

import pytest

from tests.support.daemon import EDGEKDE
from tests.support.videos import write_visit


def bench(*arguments):
    return subprocess.run([*EDGEKDE, "bench", *arguments], capture_output=True, text=True)


def test_a_generated_scene_is_timed_beside_mog2():
    report = bench("--size", "320X180", "--frames", "50", "--live", "2").stdout
    for expected in ("50 frames of 320x180", "Decoding", "PNG masks", "MOG2 at 320x180", "such cameras", "Peak memory"):
        assert expected in report


def test_the_figures_of_a_file_add_up(tmp_path):
    figures = json.loads(bench(str(write_visit(tmp_path / "visit.mp4", duration_s=8)), "--json", "--live", "2").stdout)
    assert (figures["frames"], figures["size"], figures["working_size"]) == (80, [320, 240], [160, 120])
    assert 30 <= figures["frames_with_motion"] <= 40
    assert min(figures["stages_ms"].values()) > 0
    assert figures["fps"] == pytest.approx(1000 / sum(figures["stages_ms"].values()))
    assert 0 < figures["live_core_share"] < 2
    assert figures["live_cameras"] == int(0.7 * len(os.sched_getaffinity(0)) / figures["live_core_share"])
    assert list(figures["mog2_ms"]) == ["320x240", "160x120"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--size", "big"], "such as 1280x720"),
        (["--size", "99999x10"], "8192"),
        (["--frames", "0"], "1 or more"),
        (["--live", "nan"], "from 0 to"),
        (["missing.mp4"], "no such file"),
        (["a.mp4", "--size", "64x64"], "its own size"),
    ],
)
def test_bad_input_gets_one_line(arguments, cause):
    result = bench(*arguments)
    assert result.returncode != 0
    assert cause in result.stderr
    assert len(result.stderr.splitlines()) == 1
