"""No pixel of a privacy area leaves the detector, by any way."""

import json
import re
from contextlib import ExitStack
from pathlib import Path
from urllib.request import Request, urlopen

import edgekde
from tests.support.areas import rectangle
from tests.support.cameras import MjpegServer
from tests.support.daemon import toml
from tests.support.marked import FPS, IGNORE, PRIVACY, marked_visit, number_of, read_clip, read_jpeg, shows_secret
from tests.support.rtsp import RtspServer
from tests.support.videos import write_video
from tests.support.waiting import wait_until


def ask_page(daemon, path, body=None):
    address = wait_until(lambda: re.search(r"page is at (\S+)\n", daemon.log))[1]
    with urlopen(Request(address + path, body, {"X-Edgekde": "1"})) as answer:
        return answer.read()


def live_picture(daemon, camera):
    return read_jpeg(wait_until(lambda: ask_page(daemon, f"api/frame?camera={camera}")))


def test_a_privacy_area_is_black_in_every_output(broker, daemon, listed, command, tmp_path):
    images = marked_visit(3, 5, 6)
    assert shows_secret(images[0])
    video = write_video(tmp_path / "small.mp4", images + images[:1] * 100)
    large_images = marked_visit(3, 5, 6, scale=4)
    settings = {"privacy": PRIVACY, "ignore": IGNORE, "zones": {"right": rectangle(left=0.6)}, "off_delay_s": 1}
    subscriber, outputs = broker.subscribe(), {}
    with ExitStack() as servers:
        rtsp = servers.enter_context(RtspServer(video))
        large = servers.enter_context(RtspServer(write_video(tmp_path / "large.mp4", marked_visit(3, 5, 9, scale=2))))
        # A JPEG this large is decoded at half its size for detection, and again in full for pictures.
        mjpeg = servers.enter_context(MjpegServer([i.repeat(2, 0) for i in large_images + large_images[:1] * 30], FPS))
        cameras = {
            "rtsp": {"source": rtsp.url},
            "two": {"source": rtsp.url, "clip_source": large.url},
            "mjpeg": {"source": mjpeg.url},
        }
        defaults = {**settings, "record": True, "snapshots": True, "snapshot_boxes": False}
        daemon.configure(broker, cameras, defaults=defaults, web={"enabled": True, "port": 0}).start()
        for name in cameras:
            subscriber.wait_for(f"edgekde/test/{name}/status", "online")
            subscriber.publish(f"edgekde/test/{name}/snapshot/set", "PRESS")
            outputs[name, "page"] = [live_picture(daemon, name)]
            outputs[name, "still"] = [read_jpeg(ask_page(daemon, f"media/still.jpg?camera={name}"))]
        wait_until(lambda: {event["camera"] for event in listed() if event["end"]} == set(cameras), pause_s=0.3)
        daemon.stop()

    for event in listed():
        outputs[event["camera"], "picture"] = [read_jpeg(Path(event["picture"]).read_bytes())]
        outputs[event["camera"], "clip"] = [image for part in event["clips"] for _, image in read_clip(part)]
    for name, width in (("rtsp", 320), ("two", 640), ("mjpeg", 1280)):
        jpegs = [message.payload for message in subscriber.on(f"edgekde/test/{name}/snapshot")]
        triggers = [re.search(b'"trigger":"([a-z]+)"', jpeg)[1] for jpeg in jpegs]
        assert {b"request", b"start", b"end"} <= set(triggers)
        outputs[name, "snapshots"] = [read_jpeg(jpeg) for jpeg in jpegs]
        assert outputs[name, "snapshots"][triggers.index(b"end")].shape[1] == width

    short = write_video(tmp_path / "short.mp4", images)
    outputs["watch"] = [moment.image for moment in edgekde.watch(short, privacy=PRIVACY)]
    (tmp_path / "scan.toml").write_text(toml({"defaults": settings}))
    assert command("scan", short, "--config", tmp_path / "scan.toml", "--output", tmp_path / "scan.mp4")[0] == 0
    # Outlines and boxes are drawn on this one, so only the secret's own colour can be looked for.
    for _, image in read_clip(tmp_path / "scan.mp4"):
        height, width = image.shape[:2]
        assert image[height // 4, round(0.93 * width)].min() < 70 > image[height // 4, round(0.93 * width), 2]

    assert len(outputs) == 16
    assert [name for name, pictures in outputs.items() if not pictures or any(map(shows_secret, pictures))] == []


def test_a_new_area_also_hides_the_pre_roll_and_a_removed_one_stays_hidden_in_it(broker, daemon, listed, tmp_path):
    images = marked_visit(6, 11, 12)
    with RtspServer(write_video(tmp_path / "video.mp4", images + images[:1] * 100)) as camera:
        cameras = {"added": {}, "removed": {"privacy": PRIVACY}, "mid-event": {}}
        defaults = {"record": True, "ignore": IGNORE, "off_delay_s": 1}
        cameras = {name: {"source": camera.url, **keys} for name, keys in cameras.items()}
        subscriber = broker.subscribe()
        daemon.configure(broker, cameras, defaults=defaults, web={"enabled": True, "port": 0}).start()

        def change(name, add):
            """Returns the number of a frame that the camera has reached by now."""
            named = {"name": "window", "keys": PRIVACY["window"]}
            edit = {"table": "privacy", "before": None if add else named, "after": named if add else None}
            ask_page(daemon, f"api/area?camera={name}", json.dumps(edit).encode())
            return number_of(live_picture(daemon, name))

        subscriber.wait_for("edgekde/test/added/status", "online")
        subscriber.wait_for("edgekde/test/removed/status", "online")
        wait_until(lambda: number_of(live_picture(daemon, "added")) >= 20)
        added_at, removed_at = change("added", add=True), change("removed", add=False)
        wait_until(lambda: any(event["clip"] for event in listed("--camera", "mid-event")), pause_s=0.1)
        changed_at = change("mid-event", add=True)
        wait_until(lambda: {event["camera"] for event in listed() if event["end"]} == set(cameras), pause_s=0.3)
        daemon.stop()

    def frames(name):
        parts = [part for event in listed("--camera", name) for part in event["clips"]]
        return [(number_of(image), shows_secret(image)) for part in parts for _, image in read_clip(part)]

    assert frames("added")[0][0] < added_at
    assert not any(shown for _, shown in frames("added"))
    removed = frames("removed")
    assert removed[0][0] < removed_at
    assert not any(shown for number, shown in removed if 0 < number < removed_at)
    assert removed[-1][1]
    shown_numbers = [number for number, shown in frames("mid-event") if shown]
    assert shown_numbers
    assert max(shown_numbers) <= changed_at
    assert any(number > changed_at and not shown for number, shown in frames("mid-event"))
