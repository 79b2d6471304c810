"""Commands, zones and snapshots, as a subscriber to a real daemon sees them."""

import io
import json
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import jsonschema
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgekde.cli import main
from edgekde.daemon.commands import read_command
from edgekde.types import InputError
from tests.support.areas import rectangle
from tests.support.broker import assert_whole
from tests.support.rtsp import RtspServer
from tests.support.waiting import wait_until

DOCS = Path(__file__).parents[2] / "docs"
AVAILABLE, DOOR = "edgekde/test/available", "edgekde/test/door"


def command(subscriber, setting, payload, camera=DOOR):
    since = len(subscriber.messages)
    subscriber.publish(f"{camera}/{setting}/set", payload)
    return valid("result", subscriber.wait_for(f"{camera}/result", since=since).json)


def valid(name, payload):
    jsonschema.validate(payload, json.loads((DOCS / f"schemas/{name}.json").read_text()))
    return payload


def test_switching_off_ends_the_event_and_lets_go_of_the_camera(broker, daemon, pacing_video):
    subscriber = broker.subscribe()
    with RtspServer(pacing_video) as camera:
        daemon.configure(broker, {"door": {"source": camera.url, "zones": {"all": rectangle()}}}).start()
        subscriber.wait_for(f"{DOOR}/zones/all/motion", "ON")
        assert command(subscriber, "enabled", " off\n")["ok"]
        since = subscriber.messages.index(subscriber.wait_for(f"{DOOR}/status", "disabled"))
        state = broker.retained()
        assert [state[f"{DOOR}/{leaf}"] for leaf in ("motion", "zones/all/motion", "enabled/state")] == ["OFF"] * 3
        assert subscriber.events()[-1]["reason"] == "disabled"
        wait_until(lambda: not daemon.children)

        assert command(subscriber, "enabled", "ON")["ok"]
        subscriber.wait_for(f"{DOOR}/motion", "ON", since)
        assert command(subscriber, "relearn", "PRESS")["ok"]
        subscriber.wait_until(lambda: "relearn" in [event["reason"] for event in subscriber.events()])
        learning = ["warming_up", "online"]
        subscriber.wait_until(lambda: subscriber.texts(f"{DOOR}/status", since) == ["disabled", *learning * 2])
        daemon.stop()
    subscriber.wait_for(AVAILABLE, "offline")
    assert_whole(subscriber.events())
    assert not subscriber.on(f"{DOOR}/snapshot")


def test_changes_outlast_a_kill_and_old_commands_but_not_an_edit(broker, daemon, quiet_video, capsys):
    def restart(**keys):
        since = len(subscriber.messages)
        daemon.configure(broker, {"door": {"source": quiet_video, **keys}}).start()
        subscriber.wait_for(AVAILABLE, "online", since)
        return [subscriber.texts(f"{DOOR}/{leaf}/state", since) for leaf in ("enabled", "sensitivity")]

    subscriber = broker.subscribe()
    subscriber.publish(f"{DOOR}/enabled/set", "OFF", retain=True)
    subscriber.publish(f"{DOOR}/sensitivity/set", "0.1", retain=True)
    assert restart() == [["ON"], ["0.5"]]
    assert f"ignored the retained command on '{DOOR}/enabled/set'" in daemon.log

    bad = [("sensitivity", text) for text in ("1.5", "nan", "", "0,5", b"\xff", "0" * 100_000)]
    for setting, payload in [*bad, ("enabled", "maybe"), ("relearn", "OFF"), ("source", "0"), ("snapshot", "PRESS")]:
        result = command(subscriber, setting, payload)
        assert (result["setting"], result["ok"], bool(result["error"])) == (setting, False, True)
    assert command(subscriber, "enabled", "OFF", "edgekde/test/dor")["error"] == "there is no such camera"
    assert subscriber.texts(f"{DOOR}/+/state") == ["ON", "0.5", "OFF"]
    assert not list(daemon.state_dir.rglob("overrides*"))

    assert command(subscriber, "sensitivity", "0.75")["ok"]
    assert command(subscriber, "enabled", "false")["ok"]
    daemon.kill()
    assert main(["check", str(daemon.folder / "config.toml")]) == 0
    assert "  cameras.door.sensitivity = 0.75\n  cameras.door.enabled = false\n" in capsys.readouterr().out
    assert restart() == [["OFF"], ["0.75"]]
    assert subscriber.texts(f"{DOOR}/status")[-1] == "disabled"
    daemon.stop()
    assert restart(sensitivity=0.25) == [["OFF"], ["0.25"]]


def test_a_change_that_cannot_be_saved_holds_for_now_and_says_so(broker, daemon, quiet_video):
    subscriber = broker.subscribe()
    daemon.state_dir.write_text("a file, where a folder should be")
    daemon.configure(broker, {"door": {"source": quiet_video}}).start()
    subscriber.wait_for(AVAILABLE, "online")
    assert "only until the daemon stops" in command(subscriber, "sensitivity", "1")["warning"]
    assert subscriber.texts(f"{DOOR}/sensitivity/state") == ["0.5", "1"]


def test_a_visit_with_zones_and_snapshots_fits_the_schemas_and_the_manuals_example(
    broker, daemon, passing_video, tmp_path
):
    (example,) = re.findall(r"```python\n(import .*?)```", (DOCS / "mqtt.md").read_text(), re.DOTALL)
    gate, porch = "Entrée <b>", "the porch"
    camera = {
        "source": passing_video,
        "snapshots": True,
        "off_delay_s": 0.5,
        "zones": {gate: rectangle(right=0.5), porch: rectangle(left=0.7), "covered": rectangle(top=0.95)},
        "ignore": {"kerb": rectangle(top=0.5)},
    }
    subscriber, heard = broker.subscribe(), tmp_path / "heard"
    with heard.open("w") as output:
        listener = subprocess.Popen([sys.executable, "-uc", example, "127.0.0.1", str(broker.port)], stdout=output)
    try:
        assert daemon.configure(broker, {"door": camera}, {"stats_interval_s": 1}).start().wait() == 0
        wait_until(lambda: re.search(f"door: motion\n.*s of motion in {gate}, {porch}\n", heard.read_text("utf-8")))
    finally:
        listener.kill()
        listener.wait()
    subscriber.wait_for(AVAILABLE, "offline")

    told = [(m.topic.split("/")[4], m.text) for m in subscriber.on(f"{DOOR}/zones/+/motion")][3:]
    assert [(zone, text) for zone, text in told if text == "ON"] == [(gate, "ON"), (porch, "ON")]
    assert [(zone, text) for zone, text in told if text == "OFF"] == [(gate, "OFF"), (porch, "OFF")]
    new, *_, end = [valid("event", event) for event in subscriber.events()]
    assert (new["current_zones"], end["current_zones"]) == ([gate], [])
    ((at_gate,), (at_porch,)) = end["zones"].values()
    assert end["start"] <= at_gate["start"] < at_gate["end"] < at_porch["end"] == end["end"]
    valid("stats", subscriber.wait_for("edgekde/test/stats").json)

    masks = [PIL.Image.open(io.BytesIO(message.payload)) for message in subscriber.on(f"{DOOR}/mask")]
    assert valid("mask", json.loads(masks[0].text["edgekde"]))["id"] == new["id"]
    assert all(mask.getbbox()[3] <= mask.height / 2 for mask in masks if mask.getbbox())
    pictures = [PIL.Image.open(io.BytesIO(message.payload)) for message in subscriber.on(f"{DOOR}/snapshot")]
    first, in_porch, best = [valid("snapshot", json.loads(picture.info["comment"])) for picture in pictures]
    assert (first["id"], first["last"], in_porch["trigger"], best["last"]) == (new["id"], False, "zone", True)
    assert porch in in_porch["zones"]
    assert [picture.convert("RGB").size for picture in pictures] == [(320, 120)] * 3


@given(st.sampled_from(["enabled", "sensitivity", "relearn"]), st.binary() | st.floats().map(str).map(str.encode))
def test_any_payload_is_a_setting_in_range_or_a_refusal(setting, payload):
    with suppress(InputError):
        assert 0 <= read_command(setting, payload) <= 1


@given(st.floats(0, 1).map(abs))
def test_any_sensitivity_is_taken_as_python_or_home_assistant_prints_it(value):
    assert read_command("sensitivity", str(value).encode()) == pytest.approx(value)
