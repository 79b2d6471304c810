from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgekde.sources.recent import ring as ring_module
from edgekde.sources.recent.packets import Formats, Kind, Track
from edgekde.sources.recent.ring import Ring
from edgekde.sources.worker.messages import Keep


def ring_of(codec, keep):
    ring = Ring()
    ring.formats, ring.keep = Formats(Track(codec)), keep
    return ring


def times_s(packets):
    return [packet.time_s for _, packet in packets]


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 300), st.booleans()), max_size=80))
def test_a_follower_gets_whole_groups_in_order_and_the_ring_stays_small(frames):
    """Each frame is a key frame or not, has a size, and is followed by a read or not."""
    ring, followed, number = ring_of("h264", Keep(10, True)), [], 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ring_module, "MAX_BYTES", 1000)
        for time_s, (is_key_frame, size, reads) in enumerate(frames):
            ring.add_frame(bytes(size), time_s, is_key_frame)
            assert sum(len(packet.data) for _, packet in ring.since(-1)) <= 1000
            if reads and (packets := ring.after(number)):
                followed, number = followed + [packet for _, packet in packets], packets[-1][0]
    assert not followed or followed[0].kind == Kind.KEY_FRAME
    for before, after in pairwise(followed):
        assert after.time_s == before.time_s + 1 or (after.time_s > before.time_s and after.kind == Kind.KEY_FRAME)


def test_it_reaches_back_to_the_key_frame_before_the_time_and_no_further_than_it_must():
    ring = ring_of("h264", Keep(10, True))
    for time_s in range(99):
        ring.add_frame(b"frame", time_s, time_s % 4 == 0)
    assert times_s(ring.since(95)) == list(range(92, 99))
    assert times_s(ring.since(0))[0] == 88
    ring.keep = Keep(4)
    assert ring.since(0) == []


def test_pictures_that_do_not_fit_are_thinned_out_and_still_span_the_time(monkeypatch):
    monkeypatch.setattr(ring_module, "MAX_BYTES", 3000)
    ring = ring_of("mjpeg", Keep(10, True))
    for index in range(500):
        ring.add_frame(bytes(100), index / 10, True)
    kept_s = times_s(ring.since(0))
    assert (len(kept_s), kept_s[0] <= 39.9, kept_s[-1]) == (30, True, 49.9)
    assert max(after - before for before, after in pairwise(kept_s)) < 0.9


@pytest.mark.parametrize("sound_lead_s", [0.1, 5000])
def test_sound_keeps_in_step_with_the_picture_even_on_a_clock_of_its_own(sound_lead_s):
    ring = ring_of("h264", Keep(10, True, True))
    for index in range(20):
        ring.add_frame(b"frame", 700 + index / 10 + index % 2 / 50, index == 0, stamp_s=index / 10)
        ring.add_sound(b"sound", index / 10 + sound_lead_s)
    heard_s = [packet.time_s for _, packet in ring.since(0) if packet.kind == Kind.SOUND]
    assert heard_s == pytest.approx([700 + index / 10 + sound_lead_s % 1 for index in range(20)], abs=1e-6)
