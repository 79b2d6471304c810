import numpy as np
import pytest

from edgekde.cli import doctor, main
from edgekde.sources.probing import Finding
from tests.support.cameras import MjpegServer
from tests.support.videos import card, write_video

MARKER = "Zq7marker"


@pytest.fixture
def examine(capfd, monkeypatch):
    # The machine's own cameras are left alone.
    monkeypatch.setattr(doctor, "find_cameras", lambda: [Finding("/dev/v4l/by-id/usb-Test", "Test Camera")])

    def run(*arguments):
        status = main(["doctor", *map(str, arguments)])
        return status, "".join(capfd.readouterr())

    return run


def test_without_a_config_it_lists_the_cameras_as_sources(examine):
    status, report = examine()
    assert status == 0
    assert 'Test Camera: source = "/dev/v4l/by-id/usb-Test"' in report
    assert report.count("none to try") == 2


def test_a_working_camera_and_broker_leave_nothing_to_fix(examine, broker):
    with MjpegServer([card()]) as camera:
        status, report = examine("--source", camera.url, "--broker", f"127.0.0.1:{broker.port}")
    assert status == 0
    assert "320x180" in report
    assert "frames a second" in report
    assert f"ok    127.0.0.1:{broker.port} accepts" in report
    assert report.endswith("Nothing to fix.\n")
    assert not broker.retained()


def test_an_access_list_that_denies_publishing_is_named(examine, stopped_broker):
    broker = stopped_broker.configure(access_list=True).set_access_list("topic read #").start()
    status, report = examine("--broker", broker.address)
    assert status == 1
    assert "FIX   the broker's access list denies publishing to edgekde/" in report


def test_every_fault_is_listed_with_its_cure_and_without_secrets(examine, stopped_broker, tmp_path):
    (tmp_path / "a-file").touch()
    write_video(tmp_path / "clip.mp4", [card()] * 2)
    with MjpegServer([card()], password="other") as locked, MjpegServer([np.zeros((1080, 1920), np.uint8)]) as dark:
        (tmp_path / "edgekde.toml").write_text(
            f"""
            state_dir = "a-file/state"
            mqtt = {{ host = "127.0.0.1", port = {stopped_broker.port}, username = "me", password = "{MARKER}" }}
            [cameras]
            locked = {{ source = "http://admin:{MARKER}@127.0.0.1:{locked.port}/stream?key={MARKER}" }}
            dark = {{ source = "{dark.url}" }}
            clip = {{ source = "clip.mp4" }}
            empty = {{ source = "a-file" }}
            absent = {{ source = "absent.mp4" }}
            """
        )
        status, report = examine("--config", tmp_path / "edgekde.toml")
    assert status == 1
    for advice in ("user name and password", "one shade", "smaller stream", "is empty", "no such file"):
        assert advice in report
    assert "ok    clip" in report
    assert "nothing listens" in report
    assert "set state_dir" in report
    assert report.endswith("5 things to fix.\n")
    assert MARKER not in report
