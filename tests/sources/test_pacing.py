import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgekde.sources.live.pacing import Backlog, RateLimit
from edgekde.sources.worker.wire import CaptureError

seeded = settings(derandomize=True, deadline=None)


@seeded
@given(st.integers(1, 60), st.integers(1, 60), st.integers(0, 100))
def test_the_rate_is_the_lower_of_the_cameras_and_ours_despite_jitter(camera_fps, fps, seed):
    count = 20 * camera_fps
    times_s = (np.arange(count) + np.random.default_rng(seed).uniform(0, 0.3, count)) / camera_fps
    passed = sum(map(RateLimit(fps).admits, times_s))
    assert passed == pytest.approx(20 * min(camera_fps, fps), abs=2, rel=0.02)


def test_a_pause_earns_no_burst():
    assert sum(map(RateLimit(10).admits, [0, *np.linspace(60, 60.01, 50)])) == 3


@seeded
@given(st.integers(1, 100), st.integers(2, 10))
def test_a_decoder_too_slow_for_its_camera_never_runs_late_or_resumes_between_key_frames(gop, slowdown):
    backlog, last = Backlog(), -1
    for index in range(2000):
        backlog.put(index, index / 25, 1000, key=index % gop == 0)
        if index % slowdown == 0:
            packet = backlog.get()
            assert (index - packet) / 25 <= gop / 25 + 0.5
            assert packet == last + 1 or packet % gop == 0
            last = packet


def test_a_backlog_without_key_frames_is_bounded():
    backlog = Backlog()
    backlog.put("huge", 0, 100 << 20, key=True)
    with pytest.raises(CaptureError, match="smaller stream"):
        backlog.put("next", 0.04, 1000, key=False)
