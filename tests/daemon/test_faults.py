"""Cameras, brokers, disks and clocks fail, and the sensor stays true."""

import logging
import subprocess
import threading
import time
from datetime import datetime

import pytest

from edgekde.config import load_config
from edgekde.daemon import Daemon
from edgekde.pipeline import Pipeline
from tests.support.broker import assert_whole
from tests.support.daemon import EDGEKDE, SteppedClock
from tests.support.rtsp import RtspServer
from tests.support.waiting import wait_until

AVAILABLE = "edgekde/test/available"
MOTION = "edgekde/test/door/motion"
STATUS = "edgekde/test/door/status"


@pytest.mark.parametrize(("harm", "mend"), [("freeze", "thaw"), ("kill", "start")])
def test_a_camera_that_fails_mid_event_disturbs_no_other(broker, daemon, pacing_video, harm, mend):
    subscriber = broker.subscribe()
    with RtspServer(pacing_video) as camera:
        cameras = {"door": {"source": camera.url}, "yard": {"source": pacing_video}}
        daemon.configure(broker, cameras, {"stats_interval_s": 0.5}).start()
        subscriber.wait_for(MOTION, "ON")
        since = len(subscriber.messages)
        getattr(camera, harm)()
        subscriber.wait_for(STATUS, "offline", since, timeout_s=10)
        assert subscriber.texts(MOTION, since) == ["OFF"]
        assert broker.retained()[MOTION] == "OFF"
        assert subscriber.events("+/+/door/events")[-1]["reason"] == "offline"

        getattr(camera, mend)()
        subscriber.wait_for(STATUS, "online", since, timeout_s=15)
        subscriber.wait_for(MOTION, "ON", since)
        assert subscriber.on("edgekde/test/stats")[-1].json["cameras"]["door"]["reconnects"] == 1
        assert subscriber.texts("edgekde/test/yard/status") == ["warming_up", "online"]
        assert subscriber.texts("edgekde/test/yard/motion") == ["OFF", "ON"]
        daemon.stop()
    subscriber.wait_for(AVAILABLE, "offline")
    assert_whole(subscriber.events())


def test_a_broker_that_restarts_empty_mid_event_is_told_all_state(broker, daemon, pacing_video):
    daemon.configure(broker, {"door": {"source": pacing_video}}).start()
    broker.subscribe().wait_for(MOTION, "ON")
    broker.kill()
    broker.start().subscribe().wait_for(AVAILABLE, "online")
    assert broker.sensors() == {AVAILABLE: "online", STATUS: "online", MOTION: "ON"}


def test_clock_steps_mid_event_fire_no_timer_and_bend_no_time(broker, daemon, pacing_video, tmp_path):
    subscriber, clock = broker.subscribe(), SteppedClock(tmp_path)
    with RtspServer(pacing_video) as camera:
        daemon.configure(broker, {"door": {"source": camera.url, "update_interval_s": 0.5}}).start(env=clock.env)
        subscriber.wait_for(MOTION, "ON")
        for offset_s in (-10, 90 * 86_400):
            clock.set(offset_s)
            count = len(subscriber.events())
            subscriber.wait_until(lambda count=count: len(subscriber.events()) >= count + 2, timeout_s=8)
        assert subscriber.texts(MOTION) == ["OFF", "ON"]
        assert subscriber.texts(STATUS) == ["warming_up", "online"]
        assert subscriber.texts(AVAILABLE) == ["online"]
        camera.kill()
        daemon.wait_for_log("door: offline")
        daemon.stop()

    # The log shows that the step reached the daemon.
    assert datetime.fromisoformat(daemon.log.splitlines()[-1][:19]).timestamp() > time.time() + 89 * 86_400
    subscriber.wait_for(AVAILABLE, "offline")
    assert_whole(events := subscriber.events())
    times = [datetime.fromisoformat(event["time"].replace("Z", "+00:00")).timestamp() for event in events]
    assert times == sorted(times)
    assert time.time() - 120 < times[0] < times[-1] < time.time() + 1


def test_a_read_only_root_stops_neither_detection_nor_delivery(stopped_broker, daemon, pacing_video):
    # In a mount namespace of its own, so that nothing else sees the change.
    script = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && mount -o remount,bind,ro / && exec "$@"'
    read_only = ("unshare", "--map-root-user", "--mount", "sh", "-c", script, daemon.folder)
    if subprocess.run([*read_only, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no mount namespace")
    broker = stopped_broker.configure(persistent=True).start()
    subscriber = broker.subscribe(lasting=True)
    broker.stop()
    daemon.configure(broker, {"door": {"source": pacing_video}}, node=None).start(command=(*read_only, *EDGEKDE))
    daemon.wait_for_log("events wait in memory only")
    broker.start()
    subscriber.wait_for("edgekde/+/door/motion", "ON")
    daemon.stop()
    subscriber.wait_for("edgekde/+/available", "offline")
    assert_whole(subscriber.events())
    assert "Read-only file system" in daemon.log
    assert not daemon.state_dir.exists()


def test_a_full_outbox_is_counted_in_stats(stopped_broker, daemon, pacing_video):
    cameras = {"door": {"source": pacing_video, "update_interval_s": 0.1}}
    daemon.configure(stopped_broker, cameras, {"outbox_limit": 1, "stats_interval_s": 0.2}).start()
    daemon.wait_for_log("more like it will be counted")
    subscriber = stopped_broker.start().subscribe()
    assert subscriber.wait_for("edgekde/test/stats").json["events_lost"] >= 3
    assert daemon.log.count("the outbox is full") == 3


def test_an_exception_in_the_detector_ends_the_event_and_not_the_camera(
    broker, daemon, pacing_video, monkeypatch, caplog
):
    process, failures = Pipeline.process, [RuntimeError("once")]

    def fail_mid_event(self, frame):
        step = process(self, frame)
        if step.event and not step.changes and failures:
            raise failures.pop()
        return step

    monkeypatch.setattr(Pipeline, "process", fail_mid_event)
    subscriber = broker.subscribe()
    daemon.configure(broker, {"door": {"source": pacing_video}})
    running = Daemon(load_config(daemon.folder / "config.toml"))
    thread = threading.Thread(target=running.run)
    thread.start()
    try:
        since = subscriber.messages.index(subscriber.wait_for(STATUS, "offline"))
        assert subscriber.texts(MOTION)[:3] == ["OFF", "ON", "OFF"]
        subscriber.wait_for(STATUS, "online", since)
        wait_until(lambda: running.stalled_s < 2)
    finally:
        running.request_stop()
        thread.join()
    assert [record.exc_info[0] for record in caplog.records if record.levelno == logging.ERROR] == [RuntimeError]


def test_listeners_that_raise_or_stall_leave_the_sensor_true(broker, daemon, passing_video):
    subscriber, released = broker.subscribe(), threading.Event()
    daemon.configure(broker, {"door": {"source": passing_video, "off_delay_s": 0.5}})
    running = Daemon(load_config(daemon.folder / "config.toml"))
    running.cameras["door"].monitor.listen("one that raises", lambda _report: 1 / 0)
    running.cameras["door"].monitor.listen("one that stalls", lambda _report: released.wait())
    running.run()
    released.set()
    subscriber.wait_for(AVAILABLE, "offline")
    assert subscriber.texts(MOTION) == ["OFF", "ON", "OFF"]
    assert_whole(subscriber.events())
    assert subscriber.events()[-1]["reason"] == "quiet"
