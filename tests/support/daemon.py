"""`edgekde run` as a process of its own."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.waiting import PATIENCE_S, wait_until

EDGEKDE = (sys.executable, "-m", "edgekde")


def toml(table, heading=()):
    """Nested dictionaries as TOML, whose values are spelt as JSON's are."""
    lines = [f"[{'.'.join(json.dumps(name, ensure_ascii=False) for name in heading)}]"] if heading else []
    lines += [f"{key} = {json.dumps(value, default=str)}" for key, value in table.items() if type(value) is not dict]
    lines += [toml(value, (*heading, key)) for key, value in table.items() if type(value) is dict]
    return "\n".join(lines) + "\n"


class DaemonProcess:
    """One board: its config, state and log lie in `folder`. It can be started again after it has ended."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.state_dir = folder / "state"
        self.process = None

    def configure(self, broker, cameras, mqtt=None, node="test", **top):
        mqtt = {"host": "127.0.0.1", "port": broker.port, **(mqtt or {})}
        config = {"state_dir": self.state_dir, **({"node": node} if node else {}), **top}
        (self.folder / "config.toml").write_text(toml({**config, "mqtt": mqtt, "cameras": cameras}), "utf-8")
        return self

    def start(self, *arguments, env=None, command=EDGEKDE):
        arguments = arguments or ("--config", self.folder / "config.toml")
        env = {**os.environ, "XDG_STATE_HOME": str(self.state_dir), **(env or {})}
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen([*command, "run", *arguments], stdout=log, stderr=log, env=env)
        return self

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def describe_children(self):
        """Their arguments and environments, of those that have not just ended."""
        described = []
        for child in self.children:
            with suppress(psutil.Error):
                described.append((child.cmdline(), child.environ()))
        return described

    def wait_for_log(self, text):
        wait_until(lambda: text in self.log, explain=lambda: self.log)

    def wait(self):
        return self.process.wait(PATIENCE_S)

    def stop(self, number=signal.SIGTERM):
        """Holds it to a clean exit within 3 s, with no decoder left behind."""
        children, began_s = self.children, time.monotonic()
        self.process.send_signal(number)
        assert self.wait() == 0, self.log
        assert time.monotonic() - began_s < 3, self.log
        assert "Traceback" not in self.log, self.log
        wait_until(lambda: not any(map(is_running, children)))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process and self.process.poll() is None:
            children = self.children
            self.kill()
            for child in children:
                with suppress(psutil.Error):
                    child.kill()


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class SteppedClock:
    """libfaketime moves the wall clock of a process and its children, and leaves the monotonic clock alone."""

    def __init__(self, folder):
        self._path = folder / "clock-offset"
        self.set(0)
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        assert library, "libfaketime is missing; tools/test installs it"
        # libfaketime 0.9.10 breaks the call behind time.sleep, so Python sleeps as it did before 3.11.
        (site := folder / "site").mkdir()
        (site / "sitecustomize.py").write_text(
            "import select, time\ntime.sleep = lambda seconds: select.select([], [], [], seconds) and None\n"
        )
        self.env = {
            "PYTHONPATH": str(site),
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(self._path),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
        }

    def set(self, offset_s):
        draft = self._path.with_suffix(".new")
        draft.write_text(f"{offset_s:+d}\n")
        draft.replace(self._path)
