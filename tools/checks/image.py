"""Runs the built image under Podman, confined and configured as in the Compose example. See tools/check-image."""

import json
import os
import signal
import sys
import time
import zlib
from pathlib import Path
from subprocess import PIPE, Popen

from tests.support.broker import Broker, assert_whole
from tests.support.scenes import write_pacing
from tools.checks.steps import passed, run

IMAGE, PASSWORD = "localhost/edgekde", "p@ss word"
MOTION, AVAILABLE = "edgekde/+/front/motion", "edgekde/+/available"
EMULATED_S = 180
CONFINED = ("--read-only", "--read-only-tmpfs=false", "--cap-drop=ALL", "--security-opt=no-new-privileges")
# A Pi 4. qemu's default has pointer authentication, which is slow to emulate.
RUN = ("podman", "run", "--pull=never", "--platform=linux/arm64", "--env=QEMU_CPU=cortex-a72", *CONFINED)
BUILD_TOOLS = ("cc", "gcc*", "g++*", "ld", "make", "git", "pip", "pip3*", "pip-*", "setuptools", "hatchling", "uv")


def inspect(name: str) -> dict:
    return json.loads(run("podman", "inspect", name))[0]


def check_contents() -> None:
    image = inspect(IMAGE)
    assert image["Architecture"] == "arm64"
    packer, packed = zlib.compressobj(), 0
    with Popen(["podman", "save", "--quiet", IMAGE], stdout=PIPE) as archive:
        while chunk := archive.stdout.read(1 << 20):
            packed += len(packer.compress(chunk))
    passed(f"the arm64 image takes {image['Size'] / 1e6:.0f} MB, or {packed / 1e6:.0f} MB compressed")

    root = Path(run("podman", "image", "mount", IMAGE))
    folders = ("usr/bin", "usr/local/bin", "opt/edgekde/bin", "usr/local/lib/*/*-packages", "opt/edgekde/lib/*/*")
    assert not [path for folder in folders for name in BUILD_TOOLS for path in root.glob(f"{folder}/{name}")]
    assert "x264" in (root / "usr/share/doc/edgekde/licences.md").read_text()
    run("podman", "image", "unmount", IMAGE)
    passed("it holds no compiler, pip or build backend, and states its licences")


def start(scratch: Path, broker: Broker) -> None:
    settings = {
        "CONFIG": "/etc/edgekde/edgekde.toml",
        "MQTT__HOST": "127.0.0.1",
        "MQTT__PORT": broker.port,
        "CAMERAS__FRONT__SOURCE": "/media/pacing.mp4",
    }
    mounts = {
        "/etc/edgekde": Path("docs/compose/config").absolute(),
        "/run/secrets/mqtt-password": scratch / "password",
        "/media/pacing.mp4": scratch / "pacing.mp4",
    }
    run(
        *(*RUN, "--detach", "--replace", "--name=edgekde", "--volume=state:/var/lib/edgekde"),
        *(f"--env=EDGEKDE_{key}={value}" for key, value in settings.items()),
        *(f"--volume={outside}:{inside}:ro" for inside, outside in mounts.items()),
        IMAGE,
    )


def stop() -> float:
    began_s = time.monotonic()
    run("podman", "stop", "edgekde")
    assert inspect("edgekde")["State"]["ExitCode"] == 0, run("podman", "logs", "edgekde")
    return time.monotonic() - began_s


def check_running(scratch: Path, broker: Broker) -> None:
    subscriber = broker.subscribe(login=("edgekde", PASSWORD))
    start(scratch, broker)
    subscriber.wait_until(
        lambda: {"ON", "offline"} & {*subscriber.texts(MOTION), *subscriber.texts(AVAILABLE)}, EMULATED_S
    )
    first = subscriber.wait_for(MOTION, "ON", timeout_s=0)
    assert subscriber.wait_for("edgekde/+/front/mask").payload.startswith(b"\x89PNG")
    passed("it publishes ON, an event and a mask from an H.264 file, on a read-only root")

    init = inspect("edgekde")["State"]["Pid"]
    daemon = int(Path(f"/proc/{init}/task/{init}/children").read_text())
    assert Path(f"/proc/{daemon}").stat().st_uid == 10001
    passed("it does not run as root")

    run("podman", "healthcheck", "run", "edgekde")
    os.kill(daemon, signal.SIGSTOP)
    run("podman", "healthcheck", "run", "edgekde", status=1)
    assert "does not answer" in json.dumps(inspect("edgekde")["State"])
    os.kill(daemon, signal.SIGCONT)
    run("podman", "healthcheck", "run", "edgekde")
    passed("its health check passes, fails while the daemon is frozen, and passes again")

    stop_s = stop()
    subscriber.catch_up()
    assert subscriber.texts(AVAILABLE)[-1] == "offline"
    assert subscriber.texts(first.topic)[-1] == "OFF"
    assert_whole(subscriber.events())
    passed(f"SIGTERM ends the event, says OFF and offline, and exits with 0, in {stop_s:.1f} s")

    since = len(subscriber.messages)
    start(scratch, broker)
    online = subscriber.wait_for(AVAILABLE, "online", since, EMULATED_S)
    assert online.topic.split("/")[1] == first.topic.split("/")[1]
    stop()
    passed("a new container on the same volume is the same node")


def main(scratch: Path) -> None:
    run("ip", "link", "set", "lo", "up")
    write_pacing(scratch / "pacing.mp4").chmod(0o644)
    (scratch / "password").write_text(f"{PASSWORD}\n")
    (scratch / "password").chmod(0o644)
    check_contents()
    assert "no broker is set" in run(*RUN, "--rm", IMAGE, status=os.EX_CONFIG)
    passed("without a config it says what is missing, and exits with 78")
    with Broker(scratch / "broker") as broker:
        try:
            check_running(scratch, broker.configure(logins={"edgekde": PASSWORD}).start())
        except AssertionError:
            print(run("podman", "logs", "edgekde", status=None), file=sys.stderr)
            raise
        finally:
            run("podman", "rm", "--all", "--force", status=None)
            run("podman", "volume", "rm", "--all", status=None)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
