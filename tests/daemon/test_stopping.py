"""However the daemon ends, no ON is left to be believed, and no event is lost. `daemon.stop` checks the 3 s."""

import signal
import sqlite3
import sys
from contextlib import closing, suppress

import pytest

from tests.support.broker import assert_whole
from tests.support.rtsp import RtspServer
from tests.support.waiting import wait_until

AVAILABLE = "edgekde/test/available"
MOTION = "edgekde/test/door/motion"
AT_REST = {AVAILABLE: "offline", MOTION: "OFF", "edgekde/test/door/status": "offline"}


def stored(daemon):
    with suppress(sqlite3.OperationalError):
        path = daemon.state_dir / "test/outbox.sqlite"
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            return [payload for (payload,) in database.execute("SELECT payload FROM messages ORDER BY key")]
    return []


def test_a_clean_stop_mid_event(broker, daemon, pacing_video):
    subscriber = broker.subscribe()
    daemon.configure(broker, {"door": {"source": pacing_video}}).start()
    subscriber.wait_for(AVAILABLE, "online")
    state = {path: path.stat().st_mtime_ns for path in daemon.state_dir.rglob("*")}
    subscriber.wait_for(MOTION, "ON")
    daemon.stop()
    assert subscriber.wait_for(AVAILABLE, "offline") == subscriber.messages[-1]
    assert_whole(subscriber.events())
    assert subscriber.events()[-1]["reason"] == "stopped"
    assert broker.sensors() == AT_REST
    assert {path: path.stat().st_mtime_ns for path in daemon.state_dir.rglob("*")} == state


def test_after_a_kill_mid_event_no_subscriber_believes_on(broker, daemon, pacing_video, quiet_video):
    early = broker.subscribe()
    daemon.configure(broker, {"door": {"source": pacing_video}, "removed": {"source": pacing_video}}).start()
    early.wait_for(MOTION, "ON")
    early.wait_for("edgekde/test/removed/motion", "ON")
    daemon.kill()
    early.wait_for(AVAILABLE, "offline")
    assert broker.retained()[AVAILABLE] == "offline"

    since = len(early.messages)
    daemon.configure(broker, {"door": {"source": quiet_video}}).start()
    online = early.messages.index(early.wait_for(AVAILABLE, "online", since))
    before_online = {(message.topic, message.text) for message in early.messages[since:online]}
    assert {(MOTION, "OFF"), ("edgekde/test/removed/motion", "OFF")} <= before_online
    late = broker.sensors()
    assert (set(late), late[MOTION]) == (set(AT_REST), "OFF")


def test_events_outlast_a_frozen_broker_and_a_stop(stopped_broker, daemon, pacing_video, quiet_video):
    broker = stopped_broker.configure(persistent=True).start()
    subscriber = broker.subscribe(lasting=True)
    daemon.configure(broker, {"door": {"source": pacing_video}}).start()
    subscriber.wait_for("edgekde/test/door/events")
    broker.stop()
    broker.start()
    subscriber.wait_until(lambda: daemon.log.count("connected to the broker") == 2)
    broker.freeze()
    daemon.stop()
    assert '"type":"end"' in stored(daemon)[-1]

    broker.kill()
    broker.start()
    daemon.configure(broker, {"door": {"source": quiet_video}}).start()
    subscriber.wait_until(lambda: subscriber.events()[-1]["type"] == "end")
    assert_whole(subscriber.events())
    wait_until(lambda: not list(daemon.state_dir.rglob("*.sqlite*")))


def test_events_outlast_a_broker_that_is_down_and_a_kill(stopped_broker, daemon, passing_video, quiet_video):
    broker = stopped_broker.configure(persistent=True).start()
    subscriber = broker.subscribe(lasting=True)
    broker.stop()
    cameras = {"door": {"source": passing_video, "off_delay_s": 0.5}, "yard": {"source": quiet_video}}
    daemon.configure(broker, cameras).start()
    wait_until(lambda: '"type":"end"' in "".join(stored(daemon)))
    daemon.kill()
    count = len(stored(daemon))

    daemon.configure(broker, {"door": {"source": quiet_video}}).start()
    broker.start()
    subscriber.wait_until(lambda: len(subscriber.events()) == count)
    assert_whole(subscriber.events())
    assert subscriber.texts(MOTION) == ["OFF"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_while_neither_camera_nor_broker_answers(broker, daemon, passing_video, number):
    with RtspServer(passing_video) as camera:
        camera.freeze()
        broker.freeze()
        daemon.configure(broker, {"door": {"source": camera.url}}).start()
        wait_until(lambda: daemon.children)
        daemon.stop(number)


def test_a_stop_with_the_detector_stuck_mid_event(broker, daemon, pacing_video):
    program = """
import sys, time
from edgekde.cli import main
from edgekde.daemon import daemon
from edgekde.pipeline import Pipeline

def process(self, frame, process=Pipeline.process):
    step = process(self, frame)
    if step.event and not step.changes:
        daemon.STUCK_S = 0.5
        time.sleep(1000)
    return step

Pipeline.process = process
sys.exit(main())
"""
    subscriber = broker.subscribe()
    daemon.configure(broker, {"door": {"source": pacing_video}}).start(command=(sys.executable, "-c", program))
    subscriber.wait_for("edgekde/test/door/status", "offline")
    assert subscriber.texts(MOTION) == ["OFF", "ON", "OFF"]
    daemon.stop()
    assert broker.sensors() == AT_REST
