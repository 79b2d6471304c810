"""Starting one of our own modules as a process."""

import os
import subprocess
import sys
from typing import Any

# A copy, as OpenCV puts its own folder on the path while it loads, and a decoder that inherited that would crash.
_PATH = tuple(sys.path)


def launch(module: str, descriptor: int, **streams: Any) -> subprocess.Popen[bytes]:
    """Calls `main(descriptor)` of `module` in a new process group. `streams` are its stdin, stdout and stderr."""
    # The process loads what the daemon loaded, and nothing from the folder that it happens to start in.
    boot = f"import sys; sys.path[:] = sys.argv[2:]; from {module} import main; main(int(sys.argv[1]))"
    return subprocess.Popen(
        [sys.executable, "-c", boot, str(descriptor), *_PATH],
        pass_fds=[descriptor],
        env=_environment(),
        start_new_session=True,
        **streams,
    )


def _environment() -> dict[str, str]:
    """Ours, less our settings, which may be secrets, and less proxies, through which FFmpeg would send a login."""
    kept = {k: v for k, v in os.environ.items() if not k.upper().startswith("EDGEKDE_") and k.lower() != "http_proxy"}
    # Idle BLAS threads and a heap for each thread would cost megabytes for every camera.
    return kept | {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
