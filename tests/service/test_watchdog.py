"""systemd's watchdog and `edgekde health` follow the loops' progress."""

import os
import signal
import subprocess
import sys
import time

import pytest

from edgekde.cli import health
from edgekde.daemon.notify import notify, watchdog_s
from tests.support.waiting import wait_until

FREEZES_ON_SIGUSR1 = """
import signal, sys, threading
from edgekde.cli import main
from edgekde.pipeline import Pipeline

thawed = threading.Event()
thawed.set()
signal.signal(signal.SIGUSR1, lambda *_: thawed.clear())
signal.signal(signal.SIGUSR2, lambda *_: thawed.set())
Pipeline.process = lambda self, frame, process=Pipeline.process: thawed.wait() and process(self, frame)
sys.exit(main())
"""
FAST_WATCHDOG = {"WATCHDOG_USEC": "500000"}


@pytest.fixture
def ask(command):
    return lambda *arguments: command("health", *arguments)[:2]


def test_a_frozen_detector_starves_the_watchdog_and_fails_the_health_check(broker, daemon, systemd, quiet_video, ask):
    subscriber = broker.subscribe()
    daemon.configure(broker, {"door": {"source": quiet_video}})
    daemon.start(env=systemd.env | FAST_WATCHDOG, command=(sys.executable, "-c", FREEZES_ON_SIGUSR1))
    pid = daemon.process.pid
    assert systemd.wait_for("READY")["STATUS"] == "Watching door as test"
    subscriber.wait_for("edgekde/test/door/status")
    systemd.wait_for("WATCHDOG", 2)
    assert ask("--pid", pid) == (0, f"healthy: process {pid}\n")

    daemon.process.send_signal(signal.SIGUSR1)
    wait_until(lambda: ask("--pid", pid, "--stalled-s", 2)[0] == 1)
    wait_until(lambda: time.monotonic() - systemd.said("WATCHDOG")[-1]["at_s"] > 2)
    assert "stood still" in ask("--pid", pid, "--stalled-s", 2)[1]

    feeds = len(systemd.said("WATCHDOG"))
    daemon.process.send_signal(signal.SIGUSR2)
    systemd.wait_for("WATCHDOG", feeds + 1)
    daemon.stop()
    systemd.wait_for("STOPPING")
    assert ask("--pid", pid) == (1, f"unhealthy: process {pid} is not a running daemon\n")


def test_retrying_is_progress_but_a_stopped_process_is_unhealthy(stopped_broker, daemon, systemd, ask, monkeypatch):
    # The stopped broker's port is reserved, and refuses a camera too.
    daemon.configure(stopped_broker, {"door": {"source": f"rtsp://{stopped_broker.address}/stream"}})
    pid = daemon.start(env=systemd.env | FAST_WATCHDOG).process.pid
    daemon.wait_for_log("door: offline")
    daemon.wait_for_log("nothing listens")
    systemd.wait_for("WATCHDOG", len(systemd.said("WATCHDOG")) + 2)

    # Other daemons on this machine are no business of this test.
    running = health._running
    monkeypatch.setattr(health, "_running", lambda: [found for found in running() if found == pid])
    assert ask() == (0, f"healthy: process {pid}\n")
    monkeypatch.setattr(health, "_ANSWER_S", 0.2)
    daemon.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, pid, os.WSTOPPED | os.WNOWAIT)
    assert ask() == (1, f"unhealthy: process {pid} does not answer\n")
    daemon.kill()
    assert ask() == (1, "unhealthy: no daemon is running\n")


def test_the_health_check_loads_no_library_but_the_loader():
    program = """
import os, sys
before = set(sys.modules)
from edgekde.cli import main
assert main(["health", "--pid", str(os.getpid())]) == 1
loaded = {name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names
assert loaded == {"edgekde", "lazy_loader"}, loaded
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_line_break_in_a_status_starts_no_field(systemd, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", systemd.env["NOTIFY_SOCKET"])
    notify(STATUS="Café\nREADY=1")
    assert systemd.wait_for("STATUS")["STATUS"] == "Café READY=1"
    assert not systemd.said("READY")


def test_a_socket_that_is_gone_is_no_fault(monkeypatch, tmp_path):
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "gone"))
    assert notify(READY=1) is None


def test_the_watchdog_of_another_process_is_left_alone(monkeypatch):
    monkeypatch.setenv("WATCHDOG_USEC", "90000000")
    monkeypatch.setenv("WATCHDOG_PID", str(os.getpid()))
    assert watchdog_s() == 90
    monkeypatch.setenv("WATCHDOG_PID", str(os.getppid()))
    assert watchdog_s() is None
