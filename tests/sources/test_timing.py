"""A camera's clock, the rate limit, and the worker's loop, on simulated time."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgekde.sources.live import delivery, feeds
from edgekde.sources.live.feeds import TCP_CAPACITY, Stamped, StampedFeed
from edgekde.sources.live.timing import CameraClock, RateLimit
from edgekde.sources.recent.ring import Ring


@given(st.integers(1, 60), st.integers(1, 60), st.integers(0, 100))
def test_the_rate_is_the_lower_of_the_cameras_and_ours_despite_jitter(camera_fps, fps, seed):
    count = 20 * camera_fps
    times_s = (np.arange(count) + np.random.default_rng(seed).uniform(0, 0.3, count)) / camera_fps
    passed = sum(map(RateLimit(fps).admits, times_s))
    assert passed == pytest.approx(20 * min(camera_fps, fps), abs=2, rel=0.02)


@given(st.integers(0, 100))
def test_a_camera_at_our_own_rate_loses_no_frame_to_times_that_are_up_to_a_frame_late(seed):
    times_s = (np.arange(500) + np.random.default_rng(seed).uniform(0, 1, 500)) / 10
    assert all(map(RateLimit(10).admits, times_s))


def test_a_pause_earns_no_burst():
    assert sum(map(RateLimit(10).admits, [0, *np.linspace(60, 60.01, 50)])) == 3


@given(st.lists(st.tuples(st.none() | st.floats(-1e6, 1e6), st.floats(0, 10), st.sampled_from([0, 0.01]))))
def test_whatever_the_stamps_time_neither_runs_backwards_nor_into_the_future(packets):
    clock, now_s, previous_s = CameraClock(), 0.0, 0.0
    for stamp_s, gap_s, busy_s in packets:
        now_s += gap_s
        time_s = clock.time_s(stamp_s, now_s, busy_s)
        assert previous_s - 1e-6 <= time_s <= now_s + 1e-6
        previous_s = time_s


class Simulation:
    """Plays the camera, the decoder and the sender around the worker's real loop. Frame i is taken at `taken_s[i]`."""

    intra_only = False

    def __init__(self, taken_s, arrivals_s=None, stamps_s=None, gop=20, decode_s=0.001, size_bytes=3000, quiet=True):
        self.taken_s, self.quiet, self._gop, self._decode_s, self._size = taken_s, quiet, gop, decode_s, size_bytes
        self._arrivals_s = taken_s if arrivals_s is None else arrivals_s
        self._stamps_s = taken_s + 5000 if stamps_s is None else stamps_s
        self.now_s, self.wake_ups, self.bursts, self.drops = 0.0, 0, 0, 0
        self.decoded, self.times_s, self.sent_s, self._unsent = [], {}, {}, []

    def run(self, fps):
        with pytest.MonkeyPatch.context() as patch:
            for module in (feeds, delivery):
                patch.setattr(module, "time", SimpleNamespace(monotonic=lambda: self.now_s))
            patch.setattr(feeds, "count_waits", lambda: self.wake_ups)
            with pytest.raises(EOFError):
                delivery.deliver(StampedFeed(self._packets(), TCP_CAPACITY), self, fps, self, Ring())
        self.flush()
        return self

    def errors_s(self, since_s=0):
        return [abs(time_s - self.taken_s[i]) for i, time_s in self.times_s.items() if self.taken_s[i] >= since_s]

    def delays_s(self, since_s=0):
        return [sent_s - self.taken_s[i] for i, sent_s in self.sent_s.items() if self.taken_s[i] >= since_s]

    def _packets(self):
        for index, (arrival_s, stamp_s) in enumerate(zip(self._arrivals_s, self._stamps_s, strict=True)):
            self.sleep_while_quiet(arrival_s - self.now_s)
            yield Stamped(index, stamp_s, self._size, index % self._gop == 0, False)
        raise EOFError

    def sleep_while_quiet(self, duration_s):
        if duration_s > 0:
            self.now_s += duration_s
            self.wake_ups += 1

    def decode(self, index, time_s):
        self.now_s += self._decode_s
        self.decoded.append(index)
        return [(index, time_s)]

    def picture(self, index):
        return index

    def speed_up(self):
        pass

    def add(self, index, time_s, drops):
        self.times_s[index] = time_s
        self.drops += drops
        self._unsent.append(index)

    def flush(self):
        self.bursts += bool(self._unsent)
        self.sent_s.update(dict.fromkeys(self._unsent, self.now_s))
        self._unsent = []


def minute(fps):
    return 1 + np.arange(60 * fps) / fps


@pytest.mark.parametrize("camera_fps", [10, 15, 25, 30])
def test_while_quiet_the_same_frames_come_with_a_few_wake_ups_a_second(camera_fps):
    quiet, busy = (Simulation(minute(camera_fps), quiet=quiet).run(10) for quiet in (True, False))
    assert quiet.times_s == pytest.approx(busy.times_s)
    assert len(busy.times_s) == busy.bursts == pytest.approx(600, abs=2)
    assert max(busy.delays_s()) < 0.002
    assert max(quiet.delays_s()) < 0.41
    assert quiet.wake_ups < 3 * camera_fps + 57 * 4
    assert quiet.drops == 0


@given(st.integers(0, 100))
def test_the_networks_jitter_never_changes_the_spacing_of_frames(seed):
    taken_s = minute(10)
    run = Simulation(taken_s, taken_s + np.random.default_rng(seed).uniform(0, 0.015, len(taken_s))).run(10)
    np.testing.assert_allclose(np.diff(list(run.times_s.values())), 0.1, atol=1e-9)


def test_a_heavy_stream_is_read_before_the_kernels_buffer_would_fill():
    assert max(Simulation(minute(25), size_bytes=40_000).run(25).delays_s()) < (128 / 40 + 1.5) / 25


@given(st.floats(0.2, 20), st.floats(0, 2), st.booleans(), st.sampled_from([0.001, 0.06]))
def test_stalls_cost_no_frame_and_no_frame_its_true_time(stall_s, flow_s, quiet, decode_s):
    taken_s = minute(10)
    phase_s = (taken_s - 5) % (stall_s + flow_s)
    arrivals_s = taken_s + np.where((taken_s > 5) & (phase_s < stall_s), stall_s - phase_s, 0)
    run = Simulation(taken_s, np.maximum.accumulate(arrivals_s), quiet=quiet, decode_s=decode_s).run(10)
    assert len(run.times_s) == len(taken_s)
    assert max(run.errors_s()) < 0.11


@pytest.mark.parametrize("quiet", [True, False])
@pytest.mark.parametrize("jump_s", [-1e5, -3, -0.5, 0.5, 3, 1e5])
def test_a_jump_of_the_cameras_clock_does_not_move_ours(jump_s, quiet):
    taken_s = minute(10)
    run = Simulation(taken_s, stamps_s=taken_s + jump_s * (taken_s > 30), quiet=quiet).run(10)
    assert len(run.times_s) >= len(taken_s) - 2
    assert max(run.errors_s()) < 0.35
    assert max(run.errors_s(since_s=45)) < 0.03


@pytest.mark.parametrize("speed", [0, 0.4, 0.999, 1.001, 1.2, 3])
def test_a_camera_whose_clock_runs_at_a_wrong_speed_is_still_timed_rightly(speed):
    taken_s = 1 + np.arange(3000) / 10
    run = Simulation(taken_s, stamps_s=taken_s * speed).run(10)
    assert len(run.errors_s(since_s=31)) >= 2690
    assert max(run.errors_s(since_s=31)) < 0.2
    assert max(run.delays_s(since_s=31)) < 0.6


def test_old_frames_that_a_server_sends_at_the_start_leave_no_lasting_delay():
    taken_s = minute(10)
    assert max(Simulation(taken_s, np.maximum(taken_s, 5)).run(10).delays_s(since_s=6)) < 0.41


def test_b_frames_keep_their_own_times():
    clock, order = CameraClock(), [0, *(start + step for start in range(0, 99, 3) for step in (3, 1, 2))]
    times_s = [clock.time_s(index / 10, 7 + arrival / 10, 0, reordered=True) for arrival, index in enumerate(order)]
    np.testing.assert_allclose(np.diff(sorted(times_s[1:])), 0.1)


@given(st.integers(1, 50), st.floats(1.1, 4))
def test_a_decoder_too_slow_for_its_camera_skips_to_key_frames_and_counts_each_frame_that_it_loses(gop, slowdown):
    run = Simulation(minute(25), gop=gop, decode_s=slowdown / 25).run(25)
    assert all(index == before + 1 or index % gop == 0 for before, index in itertools.pairwise(run.decoded))
    assert len(run.times_s) + run.drops == max(run.times_s) + 1
    assert max(run.delays_s()) < 2.5 + slowdown * gop / 25
