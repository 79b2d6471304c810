"""What the checks of the service and the image share."""

import subprocess
from pathlib import Path


def passed(claim: str) -> None:
    print(f"ok  {claim}", flush=True)


def run(*command: str | Path, status: int | None = 0, stdin: str = "") -> str:
    """Returns all that the command printed. A status of None accepts any."""
    done = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert status in (None, done.returncode), f"{command} ended with {done.returncode}:\n{done.stdout}"
    return done.stdout.strip()
