"""A Debian tree booted under systemd-nspawn. It shares this process's network, which is private to the check."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.support.waiting import wait_until
from tools.checks.steps import run

_PATH = "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Machine:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._init = 0

    @contextmanager
    def booted(self) -> Iterator[None]:
        options = ("--boot", "--quiet", "--register=no", "--keep-unit", "--link-journal=no", "--resolv-conf=off")
        log_path = self.root.with_name("console")
        with log_path.open("w") as log:
            nspawn = subprocess.Popen(
                ["systemd-nspawn", *options, "--console=passive", f"--directory={self.root}"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            self._init = wait_until(
                lambda: next((p.pid for p in psutil.Process(nspawn.pid).children() if p.name() == "systemd"), None),
                explain=log_path.read_text,
            )
            wait_until(lambda: self.run("systemctl", "is-system-running", status=None) in ("running", "degraded"))
            yield
        except AssertionError:
            print(self.journal()[-4000:] if self._init else "", flush=True)
            raise
        finally:
            nspawn.terminate()
            nspawn.wait()

    def run(self, *command: str | Path, status: int | None = 0, stdin: str = "") -> str:
        enter = ("nsenter", "--all", f"--target={self._init}", "env", "-i", _PATH, "HOME=/root")
        return run(*enter, *command, status=status, stdin=stdin)

    def path(self, inside: str) -> Path:
        return Path(f"/proc/{self._init}/root{inside}")

    def show(self, name: str) -> str:
        """A property of the service."""
        return self.run("systemctl", "show", "--value", f"--property={name}", "edgekde")

    def journal(self, *options: str) -> str:
        return self.run("journalctl", "--unit=edgekde", "--output=cat", *options, status=None)
