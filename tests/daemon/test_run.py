"""The daemon at its ordinary work."""

import os
import signal
import subprocess
import sys

import cv2
import numpy as np
import psutil
import pytest

import edgekde
from edgekde.mqtt.payloads import StatsPayload
from tests.support.broker import assert_whole
from tests.support.certificates import Authority
from tests.support.daemon import DaemonProcess
from tests.support.rtsp import RtspServer

PASSWORD = "Zq7marker @#%:/?"


def test_a_file_with_no_config_says_on_at_the_frame_that_scan_announces(broker, daemon, passing_video):
    subscriber = broker.subscribe()
    assert daemon.start("--source", passing_video, "--broker", broker.address).wait() == 0
    subscriber.wait_for("edgekde/+/available", "offline")

    assert subscriber.texts("edgekde/+/camera/motion") == ["OFF", "ON", "OFF"]
    assert subscriber.texts("edgekde/+/camera/status") == ["warming_up", "online", "offline"]
    (device,) = subscriber.on("homeassistant/device/+/config")
    assert subscriber.texts(device.json["components"]["motion"]["state_topic"]) == ["OFF", "ON", "OFF"]
    assert_whole(events := subscriber.events())
    (scanned,) = edgekde.scan(passing_video)
    on = subscriber.messages.index(subscriber.wait_for("edgekde/+/camera/motion", "ON"))
    assert subscriber.messages[on + 1].json == events[0]
    assert events[0]["timestamp_s"] == pytest.approx(scanned.announced, abs=0.001)
    assert events[-1]["duration_s"] == pytest.approx(scanned.duration_s, abs=0.001)
    assert tuple(events[-1]["extent"]) == scanned.extent

    mask = cv2.imdecode(np.frombuffer(subscriber.messages[on + 2].payload, np.uint8), cv2.IMREAD_GRAYSCALE)
    left, top, right, bottom = events[0]["boxes"][0]
    mask = cv2.resize(mask, (events[0]["width"], events[0]["height"]))
    assert mask[top:bottom, left:right].sum() > 0.7 * mask.sum() > 0
    assert not list(daemon.state_dir.rglob("*.sqlite*"))


@pytest.mark.parametrize("content", [None, b"", b"not a video" * 100], ids=["missing", "empty", "text"])
def test_a_bad_file_is_one_error_and_a_failure(broker, daemon, tmp_path, content):
    video = tmp_path / "clip.mp4"
    if content is not None:
        video.write_bytes(content)
    assert daemon.start("--source", video, "--broker", broker.address).wait() != 0
    (error,) = [line for line in daemon.log.splitlines() if " INFO " not in line]
    assert error.startswith("edgekde: ")
    assert "clip.mp4" in error


def test_two_boards_with_one_host_name_leave_each_other_alone(broker, daemon, quiet_video, tmp_path):
    subscriber = broker.subscribe()
    arguments = ("--source", quiet_video, "--broker", broker.address)

    def online():
        return [message.topic for message in subscriber.on("edgekde/+/available") if message.text == "online"]

    with DaemonProcess(tmp_path / "other board") as other:
        daemon.start(*arguments)
        subscriber.wait_until(online)
        other.start(*arguments)
        subscriber.wait_until(lambda: subscriber.texts("edgekde/+/camera/status").count("online") == 2)
        assert len(set(online())) == 2
        assert "offline" not in subscriber.texts("edgekde/+/available")
        daemon.stop()
        daemon.start(*arguments)
        subscriber.wait_until(lambda: len(online()) == 3)
        assert online()[2] == online()[0]
        assert subscriber.texts(online()[1]) == ["online"]


def test_a_quiet_camera_sends_nothing_but_stats(broker, daemon, quiet_video):
    subscriber = broker.subscribe()
    daemon.configure(broker, {"door": {"source": quiet_video}}, {"stats_interval_s": 0.5}).start()
    since = subscriber.messages.index(subscriber.wait_for("edgekde/test/door/status", "online")) + 1
    subscriber.wait_until(lambda: len(subscriber.on("edgekde/test/stats", since)) >= 3)
    daemon.kill()
    sent = [message for message in subscriber.messages[since:] if not message.topic.endswith("available")]
    assert {message.topic for message in sent} == {"edgekde/test/stats"}
    stats = StatsPayload.model_validate_json(sent[-1].payload)
    assert stats.memory_mb > 20
    assert any(message.json["cameras"]["door"]["fps"] > 0 for message in sent)
    # At the default of one report in 10 s, that is under 50 bytes a second.
    assert len(sent[-1].payload) + len(sent[-1].topic) < 500


def test_secrets_work_over_tls_and_show_nowhere(stopped_broker, daemon, quiet_video, tmp_path):
    authority = Authority(tmp_path / "authority")
    lines = (*authority.broker_lines(), "require_certificate true")
    broker = stopped_broker.configure(*lines, logins={"pi": PASSWORD}).start()
    subscriber = broker.subscribe(login=("pi", PASSWORD), tls=authority.client_context())
    cert_file, key_file = authority.issue("board")
    (secret := tmp_path / "secret").write_text(f"{PASSWORD}\n")
    mqtt = {"username": "pi", "ca_file": authority.ca_file, "cert_file": cert_file, "key_file": key_file}

    with RtspServer(quiet_video, password=PASSWORD) as camera:
        place = f"127.0.0.1:{camera.port}/stream"
        working = {
            "escaped": {"source": camera.url},
            "raw": {"source": f"rtsp://admin:{PASSWORD}@{place}"},
            "file": {"source": f"rtsp://{place}", "username": "admin", "password_file": secret},
            "variable": {"source": f"rtsp://{place}", "username": "admin"},
        }
        cameras = {**working, "wrong": {"source": f"rtsp://admin:Zq7marker-wrong@{place}"}}
        daemon.configure(broker, cameras, {**mqtt, "stats_interval_s": 0.5}, log_level="debug")
        daemon.start(env={"EDGEKDE_MQTT__PASSWORD": PASSWORD, "EDGEKDE_CAMERAS__VARIABLE__PASSWORD": PASSWORD})
        for name in working:
            subscriber.wait_for(f"edgekde/test/{name}/status", "online")
        subscriber.wait_for("edgekde/test/wrong/status", "offline")
        subscriber.wait_for("edgekde/test/stats")
        of_children = daemon.describe_children()
        daemon.stop()

    assert len(of_children) >= len(working)
    assert "wrong: offline" in daemon.log
    state = [path.read_bytes() for path in daemon.state_dir.rglob("*") if path.is_file()]
    assert "Zq7" not in repr([daemon.log, subscriber.messages, of_children, state])


def test_no_decoder_starts_while_opencv_has_the_import_path_bent(broker, daemon, quiet_video):
    program = """
import sys, threading, time
from edgekde.cli import main
from edgekde.sources.worker import messages

def dawdle(event, arguments):
    if event == "import" and any(folder.endswith("cv2") for folder in sys.path):
        time.sleep(0.5)

def send(*arguments, send=messages.send):
    threading.Thread(target=__import__, args=["cv2"]).start()  # as another camera would
    while not hasattr(sys.modules.get("cv2"), "resize") and not any(folder.endswith("cv2") for folder in sys.path):
        time.sleep(0.01)
    send(*arguments)

sys.addaudithook(dawdle)
messages.send = send
sys.exit(main())
"""
    with RtspServer(quiet_video) as camera:
        daemon.configure(broker, {"door": {"source": camera.url}}).start(command=(sys.executable, "-c", program))
        daemon.wait_for_log("door: receiving")
    assert "crashed" not in daemon.log


def test_the_broker_is_reached_before_the_heavy_libraries_load_and_no_pool_is_started():
    program = """
import contextlib, os, sys
from edgekde.cli import main
with contextlib.suppress(SystemExit):
    main(["run", "--help"])
assert not {"onnxruntime", "av", "rich", "cv2", "aiohttp", "asyncio"} & set(sys.modules)
import cv2, numpy
numpy.ones((500, 500)) @ numpy.ones((500, 500))
cv2.blur(numpy.ones((2000, 2000), "uint8"), (5, 5))
assert (cv2.getNumThreads(), len(os.listdir("/proc/self/task"))) == (1, 1)
"""
    env = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    done = subprocess.run([sys.executable, "-c", program], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_page_alone_needs_no_broker(daemon, quiet_video):
    daemon.start("--source", quiet_video, "--web", "0")
    daemon.wait_for_log("the web page is at")
    daemon.wait_for_log("camera: receiving")
    daemon.stop()
    assert "no broker is set, so motion is shown on the web page only" in daemon.log
    assert "publishing" not in daemon.log


def test_all_threads_share_one_heap(broker, daemon, pacing_video):
    subscriber = broker.subscribe()
    daemon.configure(broker, {"door": {"source": pacing_video}}).start()
    subscriber.wait_for("edgekde/test/door/motion", "ON")
    # For each further heap, glibc reserves 64 MB of addresses that cannot be used yet.
    mappings = psutil.Process(daemon.process.pid).memory_maps(grouped=False)
    assert not [each for each in mappings if each.perms == "---p" and each.size > 32e6]


def test_old_garbage_is_collected_while_the_daemon_runs(broker, daemon, quiet_video):
    with_garbage = """
import gc, signal, sys
from edgekde.cli import main
from edgekde.daemon import memory

class Cycle:
    def __init__(self):
        self.itself = self

    def __del__(self):
        print("collected", flush=True)

gc.disable()
memory._COLLECT_EVERY_S = 0.2
signal.signal(signal.SIGUSR1, lambda *_: Cycle())
sys.exit(main())
"""
    daemon.configure(broker, {"door": {"source": quiet_video}}).start(command=(sys.executable, "-c", with_garbage))
    daemon.wait_for_log("connected to the broker")
    daemon.process.send_signal(signal.SIGUSR1)
    daemon.wait_for_log("collected")
