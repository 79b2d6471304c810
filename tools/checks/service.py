"""The installer and the service under systemd, with a real RTSP server and Mosquitto. See tools/check-service."""

import sys
import time
from http.client import HTTPConnection
from pathlib import Path

from tests.support.broker import Broker, Subscriber, assert_whole
from tests.support.rtsp import RtspServer
from tests.support.scenes import write_pacing
from tests.support.waiting import wait_until
from tools.checks.machine import Machine
from tools.checks.steps import passed

INSTALL, CONFIG = "/root/edgekde/systemd/install", "/etc/edgekde/edgekde.toml"
CAMERA_PASSWORD, BROKER_PASSWORD = "Zq7 c@mera%", "Zq7 $broker\\"
MOTION, AVAILABLE = "edgekde/+/+/motion", "edgekde/+/available"
FREEZES_ON_SIGUSR1 = """
import signal, time

def freeze(*_):
    from edgekde.pipeline import Pipeline
    Pipeline.process = lambda *_: time.sleep(1000)

signal.signal(signal.SIGUSR1, freeze)
"""
UNIX_SERVER = """
import os, socket
server = socket.socket(socket.AF_UNIX)
server.bind("/tmp/argus_socket")
os.chmod("/tmp/argus_socket", 0o777)
server.listen()
server.accept()
"""
UNIX_CLIENT = "import socket; socket.socket(socket.AF_UNIX).connect('/tmp/argus_socket')"


class Board(Machine):
    subscriber: Subscriber

    def heard(self) -> int:
        self.subscriber.catch_up()
        return len(self.subscriber.messages)

    def wait_for_motion(self, since: int, topic: str = MOTION) -> None:
        self.subscriber.wait_for(topic, "ON", since, timeout_s=90)

    def edit(self, path: str, old: str, new: str) -> None:
        text = self.path(path).read_text()
        assert old in text, text
        self.path(path).write_text(text.replace(old, new))

    def kept_files(self) -> str:
        return self.run("sh", "-c", f"sha256sum {CONFIG} /etc/edgekde/credentials/* /var/lib/edgekde/identity.json")


def check_first_install(board: Board, camera: RtspServer, broker: Broker) -> None:
    assert "give --source and --broker" in board.run(INSTALL, status=1)
    # On a terminal it asks for the camera, the broker and its user.
    assert "--broker: must be HOST" in board.run("script", "-qec", INSTALL, "/dev/null", stdin="0\na:b\n\n", status=78)
    assert not board.path(CONFIG).exists()
    source = f"rtsp://127.0.0.1:{camera.port}/stream"
    arguments = ("--source", source, "--broker", broker.address, "--camera-user=admin", "--broker-user=pi")
    print(board.run(INSTALL, *arguments, stdin=f"{CAMERA_PASSWORD}\n{BROKER_PASSWORD}\n"))
    board.wait_for_motion(0)
    board.subscriber.wait_for("edgekde/+/camera/events")
    assert board.run("edgekde", "health").startswith("healthy")
    assert board.subscriber.wait_for("edgekde/+/stats").json["memory_mb"] > 20
    assert board.run("realpath", "/opt/edgekde/current/bin/python").startswith("/opt/edgekde/release.")
    version = board.run("systemctl", "--version").split()[1]
    passed(f"under systemd {version}, one command fetches Python, and leaves a service that publishes events")


def check_confinement(board: Board) -> None:
    pid = board.show("MainPID")
    status = dict(line.split(":", 1) for line in board.run("cat", f"/proc/{pid}/status").splitlines())
    assert status["Uid"].split()[0] == board.run("id", "-u", "edgekde") != "0"
    assert board.run("getent", "group", "video").split(":")[2] in status["Groups"].split()
    assert [int(status[name], 16) for name in ("CapBnd", "NoNewPrivs", "Seccomp")] == [0, 1, 2]
    assert "Read-only" in board.run("nsenter", "--mount", f"--target={pid}", "touch", "/opt/edgekde/x", status=1)
    passed("it runs as its own user, with no capabilities, a system call filter and a read-only system")

    board.run("runuser", "-u", "edgekde", "cat", "/etc/edgekde/credentials/mqtt-password", status=1)
    board.run("edgekde", "check", CONFIG)
    assert "Zq7" not in board.journal() + board.run("cat", CONFIG, f"/proc/{pid}/environ", f"/proc/{pid}/cmdline")
    passed("both passwords come as credentials, from files that only root can read")

    assert "connected to the broker" in board.journal("--priority=info..info")
    assert not board.journal("--priority=err", "--quiet")
    passed("the journal has its lines at their own priority")


def check_reload(board: Board, broker: Broker) -> None:
    pid, since = board.show("MainPID"), board.heard()
    board.edit(CONFIG, "[cameras.camera]", "[cameras.yard]\nsensitivty = 1")
    board.run("systemctl", "reload", "edgekde", status=1)
    wait_until(lambda: "sensitivty" in board.journal("--priority=err"))
    board.edit(CONFIG, "sensitivty = 1", 'provider = "tensorrt"')
    board.run("systemctl", "reload", "edgekde", status=None)
    wait_until(lambda: "provider tensorrt" in board.journal("--priority=err"))
    assert not board.subscriber.on(AVAILABLE, since)
    passed("a reload keeps the old config when the new one is bad, and says why")

    board.edit(CONFIG, '[cameras.yard]\nprovider = "tensorrt"', "[web]\nenabled = true\n[cameras.yard]")
    board.run("systemctl", "reload", "edgekde")
    board.wait_for_motion(since, "edgekde/+/yard/motion")
    assert (board.show("MainPID"), board.show("ActiveState")) == (pid, "active")
    page = HTTPConnection("127.0.0.1", 8770)
    page.request("GET", "/")
    assert page.getresponse().status == 200
    passed("a reload applies a good one in the same process, and starts the web page")

    broker.freeze()
    wait_until(lambda: list(board.path("/var/lib/edgekde").glob("*/outbox.sqlite")))
    broker.thaw()
    wait_until(lambda: not list(board.path("/var/lib/edgekde").glob("*/outbox.sqlite")))
    passed("events wait in the state folder while the broker is frozen")


def check_watchdog(board: Board, camera: RtspServer, broker: Broker) -> None:
    assert board.show("WatchdogUSec") == "1min 30s"
    board.path("/opt/sitecustomize.py").write_text(FREEZES_ON_SIGUSR1)
    drop_in = board.path("/etc/systemd/system/edgekde.service.d/check.conf")
    drop_in.write_text("[Service]\nWatchdogSec=15\nEnvironment=PYTHONPATH=/opt\n")
    board.run("systemctl", "daemon-reload")
    camera.freeze()
    broker.freeze()
    board.run("systemctl", "restart", "edgekde")
    pid = board.show("MainPID")
    time.sleep(25)
    since = len(board.subscriber.messages)
    camera.thaw()
    broker.thaw()
    board.wait_for_motion(since)
    assert board.show("MainPID") == pid
    passed("with camera and broker both frozen for 25 s, a watchdog of 15 s is still fed")

    began_s, since = time.monotonic(), board.heard()
    board.run("kill", "-USR1", pid)
    wait_until(lambda: board.show("MainPID") not in (pid, "0"), timeout_s=60)
    restart_s = time.monotonic() - began_s
    board.wait_for_motion(since)
    assert "Watchdog timeout" in board.journal()
    assert "in _examine" in board.journal("--priority=err")
    passed(f"with only the camera's loop frozen, it is restarted after {restart_s:.0f} s, and logs where it stood")
    drop_in.unlink()
    board.run("systemctl", "daemon-reload")


def check_bad_starts(board: Board) -> None:
    for line, cause in (("fps = 0", "cameras.yard.fps"), ('provider = "cuda"', "provider cuda is not in this build")):
        board.edit(CONFIG, "[cameras.yard]", f"[cameras.yard]\n{line}")
        board.run("systemctl", "restart", "edgekde", status=1)
        time.sleep(7)  # Longer than RestartSec.
        assert (board.show("ActiveState"), board.show("ExecMainStatus")) == ("failed", "78")
        assert board.journal("--priority=err").count(cause) == 1
        board.edit(CONFIG, f"\n{line}", "")
    passed("a bad config, and a missing provider, each fail once with the cause, and are not restarted")

    board.edit(CONFIG, "credentials/mqtt-password", "credentials/renamed")
    since = board.heard()
    board.run(INSTALL, "secret", "renamed", stdin=BROKER_PASSWORD)
    board.wait_for_motion(since)
    passed("a secret added later reaches the service")


def check_upgrade(board: Board) -> None:
    kept = board.kept_files()
    board.edit("/root/edgekde/pyproject.toml", '\nversion = "', '\nversion = "9')
    board.path("/etc/nv_tegra_release").touch()
    assert "is kept" in board.run(INSTALL, "--source", "1", "--broker", "ignored.invalid")
    assert board.run("edgekde", "--version").startswith("edgekde 9")
    assert board.kept_files() == kept
    passed("an upgrade changes the program, and neither config, secrets nor state")

    # The socket comes after the service's start, as when nvargus-daemon restarts.
    board.run("systemd-run", "--quiet", "python3", "-c", UNIX_SERVER)
    wait_until(lambda: board.run("stat", "--format=%a", "/tmp/argus_socket", status=None) == "777")
    inside = ("nsenter", "--mount", f"--target={board.show('MainPID')}", f"--setuid={board.run('id', '-u', 'edgekde')}")
    board.run(*inside, "python3", "-c", UNIX_CLIENT)
    assert (board.show("DevicePolicy"), board.show("DeviceAllow")) == ("auto", "")
    passed("with the Jetson drop-in it runs, and a stand-in for the camera's socket can be reached")

    release = board.run("readlink", "/opt/edgekde/current")
    board.edit("/root/edgekde/edgekde/cli/run.py", "import argparse", "import missing_module")
    assert "the previous one is running again" in board.run(INSTALL, status=1)
    assert board.run("sh", "-c", "echo /opt/edgekde/release.*") == release
    board.run("edgekde", "health")
    passed("an upgrade that does not start is rolled back")


def check_uninstall(board: Board) -> None:
    kept = board.kept_files()
    board.run(INSTALL, "uninstall")
    board.run("edgekde", status=127)
    assert board.show("LoadState") == "not-found"
    assert board.kept_files() == kept
    board.subscriber.catch_up()
    assert board.subscriber.texts(AVAILABLE)[-1] == "offline"
    board.run(INSTALL, "uninstall", "--purge")
    assert not board.run("find", "/etc", "/opt", "/var/cache", "/var/lib", "/usr/local", "-name", "*edgekde*")
    board.run("id", "edgekde", status=1)
    passed("uninstall stops it and keeps config and state; --purge leaves nothing")


def main(scratch: Path) -> None:
    board, video = Board(scratch / "root"), write_pacing(scratch / "pacing.mp4")
    with Broker(scratch / "broker") as broker, RtspServer(video, password=CAMERA_PASSWORD) as camera:
        broker.configure(logins={"pi": BROKER_PASSWORD}).start()
        board.subscriber = broker.subscribe(login=("pi", BROKER_PASSWORD))
        with board.booted():
            check_first_install(board, camera, broker)
            check_confinement(board)
            check_reload(board, broker)
        since = board.heard()
        assert_whole(board.subscriber.events())
        with board.booted():
            board.wait_for_motion(since)
            passed("a shutdown ends the open event, and the service starts again at boot")
            check_watchdog(board, camera, broker)
            check_bad_starts(board)
            check_upgrade(board)
            check_uninstall(board)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
