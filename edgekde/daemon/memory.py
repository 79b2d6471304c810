"""Keeps the memory of a process that runs for months from creeping up."""

import ctypes
import gc
import platform
import threading
import time

_M_ARENA_MAX = -8  # from glibc's malloc.h
# Finished clips and old connections are cycles. Python's own full collections are too rare for a daemon that makes so
# few objects, and meanwhile that garbage pins megabytes.
_COLLECT_EVERY_S = 60


def keep_memory_flat() -> None:
    """Call it once, before any other thread starts."""
    # glibc gives each thread a heap, which stays as large as it ever was. With four cameras that wastes 10 MB.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    # A collection stops all threads. Passing over the loaded modules keeps it short.
    gc.freeze()
    threading.Thread(target=_collect_garbage, name="collector", daemon=True).start()


def _collect_garbage() -> None:
    while True:
        time.sleep(_COLLECT_EVERY_S)
        gc.collect()
