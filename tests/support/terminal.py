import os
import pty
import subprocess
from contextlib import suppress

from tests.support.daemon import EDGEKDE


def run_on_terminal(*arguments):
    """Runs edgekde with its output piped and its errors on a terminal. Gives the output, and what was shown."""
    screen, terminal = pty.openpty()
    command = [*EDGEKDE, *arguments]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as child:
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
        os.close(screen)
        return child.stdout.read(), shown
