import gc
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from edgekde.cli import main
from tests.support import scenes
from tests.support.broker import Broker
from tests.support.daemon import DaemonProcess

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _apart_from_the_user(monkeypatch, tmp_path_factory):
    """Neither the user's settings nor their state folder take part, and a command's signal handlers do not linger."""
    for variable in list(os.environ):
        if variable.startswith("EDGEKDE_") and not variable.startswith("EDGEKDE_TEST"):
            monkeypatch.delenv(variable)
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))
    handler = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, handler)
    gc.unfreeze()  # `edgekde run` freezes all objects


@pytest.fixture
def command(capsys):
    """Runs edgekde in this process, and gives its exit status, output and errors."""

    def run(*arguments):
        return main(list(map(str, arguments))), *capsys.readouterr()

    return run


@pytest.fixture
def stopped_broker(tmp_path):
    with Broker(tmp_path / "broker") as broker:
        yield broker


@pytest.fixture
def broker(stopped_broker):
    return stopped_broker.start()


@pytest.fixture
def daemon(tmp_path):
    with DaemonProcess(tmp_path / "board") as daemon:
        yield daemon


@pytest.fixture(scope="session")
def passing_video(tmp_path_factory):
    return scenes.write_passing(tmp_path_factory.mktemp("scenes") / "passing.mp4")


@pytest.fixture(scope="session")
def pacing_video(tmp_path_factory):
    return scenes.write_pacing(tmp_path_factory.mktemp("scenes") / "pacing.mp4")


@pytest.fixture(scope="session")
def quiet_video(tmp_path_factory):
    return scenes.write_quiet(tmp_path_factory.mktemp("scenes") / "quiet.mp4")
