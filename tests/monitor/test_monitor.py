"""The monitor's reports, and what becomes of listeners that raise or stall."""

import math
import threading

from hypothesis import given
from hypothesis import strategies as st

from edgekde.monitor import CameraMonitor, CameraState, listeners
from edgekde.types import Ignored, Size
from tests.support.broker import assert_whole
from tests.support.steps import BOX, ScriptedPipeline
from tests.support.waiting import PATIENCE_S, wait_until


def small_pipeline():
    return ScriptedPipeline(Size(8, 8), off_delay_s=0.25)


def messages(reports):
    return [
        {"camera": "door", "id": report.record.id, **report.message._asdict()} for report in reports if report.message
    ]


def finish(monitor, *subscriptions):
    monitor.close()
    assert all(subscription.join(PATIENCE_S) for subscription in subscriptions)


@given(st.lists(st.sampled_from(["move", "move", "rest", "rest", "rest", "suspend", "resume", "close"]), max_size=60))
def test_events_are_whole_and_motion_is_on_exactly_while_one_is_open(actions):
    monitor, pipeline, heard = CameraMonitor("door"), small_pipeline(), []
    subscription = monitor.listen("test", heard.append)
    for action in ["move", *actions]:
        if action == "suspend":
            monitor.suspend("offline", "offline")
        elif action == "resume":
            monitor.suspend("warming_up", "relearn")
            pipeline.restart("relearn")
            monitor.resume()
        elif action == "close":
            monitor.close()
        else:
            monitor.take(pipeline.step(action == "move"))
    finish(monitor, subscription)

    assert_whole(messages(heard))
    is_open = False
    for report in heard:
        is_open = report.message.type != "end" if report.message else is_open
        assert report.state.motion == is_open
        assert report.state.status == "online" or not is_open
    assert heard[-1].state == CameraState("offline")
    assert monitor.events == len({message["id"] for message in messages(heard)})


def test_a_listener_that_raises_or_stalls_harms_no_other_and_misses_no_message(caplog):
    monitor, pipeline, released = CameraMonitor("door"), small_pipeline(), threading.Event()
    sound, raising, stalling = [], [], []

    def raises(report):
        raising.append(report)
        raise RuntimeError

    def stalls(report):
        released.wait(PATIENCE_S)
        stalling.append(report)

    subscriptions = [monitor.listen(str(each), each) for each in (raises, stalls, sound.append)]
    for moving in ([True] * 20 + [False] * 5) * 10:
        monitor.take(pipeline.step(moving))
    wait_until(lambda: [message["type"] for message in messages(sound)].count("end") == 10)
    assert not sound[-1].state.motion
    assert stalling == []
    assert subscriptions[1].stalled_s > 0

    released.set()
    finish(monitor, *subscriptions)
    assert messages(raising) == messages(stalling) == messages(sound)
    assert sum(bool(report.outcome) for report in stalling) <= listeners.MAX_FRAMES_WAITING
    assert "failed on one report" in caplog.text


def test_a_listener_that_stays_stuck_holds_a_bounded_queue_and_then_hears_the_present(monkeypatch, caplog):
    monkeypatch.setattr(listeners, "MAX_REPORTS_WAITING", 40)
    monitor, pipeline, released, heard = CameraMonitor("door"), small_pipeline(), threading.Event(), []
    subscription = monitor.listen("history", lambda report: released.wait(PATIENCE_S) and heard.append(report))
    for moving in ([True] + [False] * 4) * 100:
        monitor.take(pipeline.step(moving))
    monitor.close()
    released.set()
    finish(monitor, subscription)
    assert len(heard) <= 41
    assert heard[-1].state == CameraState("offline")
    assert "door: history is stuck" in caplog.text


def test_a_quiet_camera_wakes_no_listener_unless_it_asks_for_a_frame():
    monitor, pipeline, plain, curious = CameraMonitor("door", "online"), small_pipeline(), [], []
    subscriptions = monitor.listen("plain", plain.append), monitor.listen("curious", curious.append, ignored_too=True)
    for number in range(100):
        if number == 70:
            subscriptions[0].request_frame()
        monitor.take(pipeline.step(False, ignored=(Ignored(BOX, "light"),) if number == 30 else ()))
    finish(monitor, *subscriptions)
    # The first report is the state at the start, and the last is the stop.
    assert [report.timestamp_s for report in plain[1:-1]] == [507]
    assert [report.timestamp_s for report in curious[1:-1]] == [503]
    assert plain[1].outcome.mask.sum() == 255 * 70


def test_a_listener_gets_only_as_many_frames_of_an_event_as_it_wants():
    monitor, pipeline = CameraMonitor("door", "online"), small_pipeline()
    heard = {fps: [] for fps in (0, 2, math.inf)}
    subscriptions = [monitor.listen("test", reports.append, event_fps=fps) for fps, reports in heard.items()]
    for _ in range(12):
        monitor.take(pipeline.step(True))
    finish(monitor, *subscriptions)
    numbers = [[round(10 * (each.timestamp_s - 500)) for each in reports[1:-1]] for reports in heard.values()]
    assert numbers == [[0, 10], [0, 5, 10], list(range(12))]  # Frames 0 and 10 bring a message.
