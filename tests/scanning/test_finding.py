import os
from pathlib import Path

import pytest

from edgekde.scanning.finding import Search


@pytest.fixture
def found(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def search(files, *names, **options):
        for file in map(Path, files):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()
        result = Search(names, **options)
        return list(map(str, result.recordings)), dict(result.left_out)

    return search


def test_a_card_gives_its_videos_in_the_order_they_were_recorded(found):
    wanted = ["card/9/2.MP4", "card/9/10.mp4", "card/10/1.avi"]
    litter = ["card/9/._2.MP4", "card/.Trashes/a.mp4", "card/$RECYCLE.BIN/a.mp4", "card/cut/a.mp4", "card/9/2.JPG"]
    assert found(wanted + litter, "card", clips_folder=Path("card/cut")) == (wanted, {".jpg": 1})


def test_each_recording_comes_once_whatever_leads_to_it(found, tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/circle").symlink_to(tmp_path / "a")
    (tmp_path / "a/elsewhere").symlink_to(tmp_path / "b")
    recordings, _ = found(["a/x/1.mp4", "a/x/2.mp4", "b/3.mp4"], "a/x/2.mp4", "a/x", "a", "absent.mp4")
    assert recordings == ["a/x/2.mp4", "a/x/1.mp4", "a/elsewhere/3.mp4", "absent.mp4"]


def test_numbered_frames_stay_one_recording_beside_a_video_made_from_them(found):
    frames = [f"frames/{number}.png" for number in range(30)]
    assert found([*frames, "frames/drawn.mp4"], "frames") == (["frames"], {".mp4": 1})


def test_a_recorders_snapshots_do_not_hide_its_video(found):
    snapshots = [f"motion/1-2030010112{second:02}-{shot:02}.jpg" for second in range(10) for shot in range(5)]
    assert found([*snapshots, "motion/1.mkv"], "motion") == (["motion/1.mkv"], {".jpg": 50})


def test_a_folder_that_cannot_be_listed_is_kept_so_that_it_is_reported(found, monkeypatch):
    def scandir(path, real=os.scandir):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    # Permissions would not stop root, who runs these tests in a container.
    monkeypatch.setattr(os, "scandir", scandir)
    assert found(["a/1.mp4", "a/locked/2.mp4"], "a")[0] == ["a/1.mp4", "a/locked"]
