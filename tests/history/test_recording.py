"""A real daemon that records real cameras."""

import shutil
import sys
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import av
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from tests.support.cameras import MjpegServer
from tests.support.daemon import is_running
from tests.support.marked import FPS, IGNORE, marked_visit, number_of, read_clip, read_jpeg
from tests.support.rtsp import RtspServer
from tests.support.videos import write_video
from tests.support.waiting import wait_until

ENTER_S, LEAVE_S = 7, 9
RECORDING = {"record": True, "off_delay_s": 1, "ignore": IGNORE}
# Plays from the start, seeks, and answers with what the browser saw.
PLAY_AND_SEEK = """async () => {
    const video = document.querySelector("video");
    const next = (name) => new Promise((done, fail) => {
        video.addEventListener(name, done, {once: true});
        video.addEventListener("error", () => fail(new Error(video.error.message)));
    });
    video.muted = true;
    await video.play();
    while (video.currentTime < 0.2) await next("timeupdate");
    video.pause();
    video.currentTime = video.duration - 1.5;
    await next("seeked");
    return {duration: video.duration, position: video.currentTime, width: video.videoWidth};
}"""


def play_in_chromium(paths):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for path in paths:
            page.goto(Path(path).as_uri())
            yield page.evaluate(PLAY_AND_SEEK)


def ended(listed, count):
    def closed():
        events = [event for event in listed() if event["type"] == "end"]
        return len(events) >= count and events

    return wait_until(closed, pause_s=0.3)


def test_a_clip_holds_the_pre_roll_and_the_visit_and_plays_after_a_restart(broker, daemon, listed, tmp_path):
    images, larger = (marked_visit(ENTER_S, LEAVE_S, 11, scale) for scale in (1, 2))
    video, large_video = (
        write_video(tmp_path / "a.mp4", images + images[:1] * 200),
        write_video(tmp_path / "b.mp4", larger),
    )
    with ExitStack() as servers:
        rtsp = servers.enter_context(RtspServer(video, sound=True))
        large = servers.enter_context(RtspServer(large_video, b_frames=2, password="p@ss"))
        mjpeg = servers.enter_context(MjpegServer(images + images[:1] * 200, FPS))
        cameras = {
            "rtsp": {"source": rtsp.url},
            "mjpeg": {"source": mjpeg.url},
            "two: streams": {"source": rtsp.url, "clip_source": large.url},
        }
        subscriber = broker.subscribe()
        daemon.configure(broker, cameras, defaults=RECORDING).start()
        ended(listed, 3)
        daemon.stop()
        assert "p@ss" not in daemon.log
        daemon.start()
        subscriber.wait_until(lambda: subscriber.texts("edgekde/test/available").count("online") == 2)
        daemon.stop()

    events = {event["camera"]: event for event in listed()}
    told = {event["camera"]: event for event in subscriber.events() if event["type"] == "end"}
    for name, width in (("rtsp", 320), ("mjpeg", 320), ("two: streams", 640)):
        event = events[name]
        assert {key: event[key] for key in told[name]} == told[name]
        times_s, frames = zip(*read_clip(event["clip"]), strict=True)
        numbers = [number_of(frame) for frame in frames]
        numbers = numbers[: numbers.index(max(numbers)) + 1]
        assert numbers == sorted(numbers)
        # The second stream is a server of its own, whose clock may have started a little apart.
        assert (ENTER_S - 8) * FPS <= numbers[0] <= (ENTER_S - (4.7 if width == 320 else 3.5)) * FPS
        assert numbers[-1] >= LEAVE_S * FPS
        del numbers[-2:]  # A clip may end between a frame and the two B-frames that are shown before it.
        assert len(numbers) >= (0.8 if name == "mjpeg" else 1) * (numbers[-1] - numbers[0])
        assert times_s[len(numbers) - 1] - times_s[0] == pytest.approx((numbers[-1] - numbers[0]) / FPS, rel=0.15)
        picture = read_jpeg(Path(event["picture"]).read_bytes())
        assert frames[0].shape[1] == picture.shape[1] == width
        assert (ENTER_S - 1) * FPS <= number_of(picture) <= (LEAVE_S + 1) * FPS

    with av.open(events["rtsp"]["clip"]) as clip:
        packets = [bytes(packet) for packet in clip.demux(video=0) if packet.size]
        assert all(any(sent.endswith(packet[-8:]) for sent in rtsp.packets) for packet in packets), "not a copy"
        clip.seek(0)
        sound = np.hstack([frame.to_ndarray()[0] for frame in clip.decode(audio=0)])
        assert (len(sound) / 16000, sound.std()) == pytest.approx((len(packets) / FPS, 0.177), rel=0.15)
    for seen in play_in_chromium(event["clip"] for event in events.values()):
        assert 6 < seen["duration"] < 14
        assert seen["position"] == pytest.approx(seen["duration"] - 1.5, abs=0.01)
        assert seen["width"] in (320, 640)


def test_recording_is_off_until_switched_on_and_a_kill_loses_only_the_last_seconds(
    broker, daemon, listed, pacing_video
):
    subscriber = broker.subscribe()
    with RtspServer(pacing_video) as camera:
        daemon.configure(broker, {"door": {"source": camera.url, "clip_sound": False}}).start()
        subscriber.wait_for("edgekde/test/door/motion", "ON")
        assert subscriber.texts("edgekde/test/door/record/state") == ["OFF"]
        assert not list(daemon.state_dir.rglob("history*"))
        subscriber.publish("edgekde/test/door/record/set", "ON")
        subscriber.wait_for("edgekde/test/door/record/state", "ON")
        switched_on = datetime.now()
        wait_until(lambda: (events := listed()) and events[0]["picture"] and events[0]["clip"], pause_s=0.3)
        wait_until(lambda: (datetime.now() - switched_on).total_seconds() > 6)
        children, recorded_s = daemon.children, (datetime.now() - switched_on).total_seconds()
        daemon.kill()
        wait_until(lambda: not any(map(is_running, children)))

    (event,) = listed()
    assert (event["type"], event["end"]) == ("update", None)
    frames = read_clip(event["clip"])
    # Up to a second passes before the first key frame, and the last fragment is not written.
    assert recorded_s - 4 < frames[-1][0] - frames[0][0] < recorded_s + 0.5
    daemon.start()
    (closed,) = ended(listed, 1)
    daemon.stop()
    assert (closed["id"], closed["clip"], closed["interrupted"]) == (event["id"], event["clip"], True)
    assert closed["end"] > closed["start"]


def test_switching_off_ends_the_entry_and_switching_on_adds_a_part(broker, daemon, listed, pacing_video):
    subscriber = broker.subscribe()
    daemon.configure(broker, {"door": {"source": pacing_video, "record": True}}).start()

    def switched(payload, is_done):
        subscriber.publish("edgekde/test/door/record/set", payload)
        return wait_until(lambda: [event for event in listed() if is_done(event)], pause_s=0.2)

    wait_until(lambda: any(event["clip"] for event in listed()), pause_s=0.2)
    (first,) = switched("OFF", lambda event: event["end"])
    assert (first["reason"], "interrupted" in first, len(first["clips"])) == ("stopped", False, 1)
    assert subscriber.texts("edgekde/test/door/motion")[-1] == "ON"
    (second,) = switched("ON", lambda event: len(event["clips"]) == 2)
    assert (second["id"], second["end"], second["clips"][0]) == (first["id"], None, first["clip"])


def test_a_missing_disk_is_reported_and_recording_starts_once_it_is_there(broker, daemon, listed, pacing_video):
    subscriber, folder = broker.subscribe(), daemon.folder / "usb/history"
    history = {"folder": folder, "max_size_mb": 1}
    camera = {"source": pacing_video, "record": True, "rotate": 90}
    daemon.configure(broker, {"door": camera}, {"stats_interval_s": 0.5}, history=history).start()

    def problem():
        return subscriber.on("edgekde/test/stats")[-1].json["cameras"]["door"]["recording_problem"]

    subscriber.wait_for("edgekde/test/door/motion", "ON")
    subscriber.wait_for("edgekde/test/stats")
    subscriber.wait_until(lambda: "usb does not exist" in (problem() or ""))
    daemon.wait_for_log("events are not being recorded")
    folder.parent.mkdir()
    subscriber.wait_until(lambda: problem() is None)
    # With so small a limit, parts are cut after a few seconds.
    wait_until(lambda: (events := listed()) and len(events[0]["clips"]) >= 3, pause_s=0.3)
    daemon.stop()
    (event,) = listed()
    assert (event["reason"], "interrupted" in event) == ("stopped", False)
    assert {read_clip(part)[0][1].shape for part in event["clips"]} == {(320, 120, 3)}
    assert sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) <= 1_000_000


def test_at_the_end_of_a_file_its_last_clip_is_finished_however_slow_the_disk(broker, daemon, listed, passing_video):
    slow_disk = (
        "import sys, time; from edgekde.history.store import ClipFile; from edgekde.cli import main;"
        "write = ClipFile.write; ClipFile.write = lambda *arguments: (time.sleep(1), write(*arguments));"
        "sys.exit(main())"
    )
    daemon.configure(broker, {"door": {"source": passing_video, "record": True}})
    assert daemon.start(command=(sys.executable, "-c", slow_disk)).wait() == 0
    (event,) = listed()
    assert event["reason"] == "stopped"
    assert len(read_clip(event["clip"])) >= 57
