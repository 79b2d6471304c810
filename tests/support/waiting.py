"""Tests wait on conditions, since a loaded machine makes any fixed sleep too short."""

import time

PATIENCE_S = 40


def wait_until(condition, timeout_s=PATIENCE_S, explain=lambda: "", pause_s=0.01):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {timeout_s} s\n{explain()}"
        time.sleep(pause_s)
    return value
