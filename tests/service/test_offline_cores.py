"""ONNX Runtime's abort on a board with cores offline. A module stands in for it; tools/check-cpus runs the real one."""

import platform

import pytest

from edgekde.cli import doctor
from edgekde.detection.runtime import check_cores
from edgekde.types import InputError


@pytest.fixture
def cpus(tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    (tmp_path / "present").write_text("0-11\n")
    (tmp_path / "online").write_text("0-7\n")
    return tmp_path


def test_a_release_that_copes_with_offline_cores_is_used(cpus):
    assert check_cores(cpus) is None


def test_doctor_explains_a_release_that_would_abort_until_the_cores_are_hidden(cpus, command, monkeypatch):
    (cpus / "onnxruntime.py").write_text("import os\nos.abort()")
    monkeypatch.syspath_prepend(cpus)
    with pytest.raises(InputError, match="only cores 0-7 of 0-11 are online"):
        check_cores(cpus)
    monkeypatch.setattr(doctor, "import_module", lambda _: check_cores(cpus))
    monkeypatch.setattr(doctor, "find_cameras", list)
    status, report, _ = command("doctor")
    assert (status, "nvpmodel" in report) == (1, True)
    (cpus / "present").write_text("0-7\n")
    assert command("doctor")[0] == 0
