import json
from functools import partial

import pytest

from edgekde.synthetic import visit
from tests.support.videos import write_video


@pytest.fixture(scope="session")
def visit_images():
    """12 s at 10 frames a second, with a visitor from 5 s to 8 s."""
    return [image for image, _ in visit(enter_s=5, leave_s=8, fps=10, duration_s=12)]


@pytest.fixture(scope="session")
def busy(visit_images, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("scanning") / "busy.mp4", visit_images)


@pytest.fixture(scope="session")
def calm(visit_images, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("scanning") / "calm.mp4", visit_images[:30])


@pytest.fixture
def scan(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return partial(command, "scan")


@pytest.fixture
def events(scan):
    """The events of a scan that must succeed."""

    def run(*arguments):
        status, output, errors = scan(*arguments, "--json")
        assert status == 0, errors
        return [json.loads(line) for line in output.splitlines()]

    return run
