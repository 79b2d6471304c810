"""Against a real Home Assistant. tools/check-home-assistant installs one and runs this."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.areas import rectangle
from tests.support.waiting import wait_until

PYTHON = os.environ.get("EDGEKDE_TEST_HOME_ASSISTANT")
PROGRAM = Path(__file__).parents[1] / "support/home_assistant_process.py"
# Quotes and braces would break out of a template.
DOOR, PATH = "Entrée \"}} {{ 1 \\ <b>🚪'", "allée & <i>"

pytestmark = pytest.mark.skipif(not PYTHON, reason="opt-in; run tools/check-home-assistant")


class HomeAssistant:
    def __init__(self, process, log):
        self._process, self._log = process, log

    def ask(self, *call):
        print(json.dumps(call), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        assert answer, self._log.read_text()
        return json.loads(answer)

    def state(self, name, device=DOOR):
        return self.ask().get(device, {}).get(name, {}).get("state")

    def call(self, service, name, **data):
        entity = self.ask()[DOOR][name]["id"]
        self.ask(entity.partition(".")[0], service, {"entity_id": entity, **data})

    def wait_until(self, condition):
        wait_until(condition, explain=lambda: f"{self.ask()}\n{self._log.read_text()}")

    def wait_for(self, name, state, device=DOOR):
        self.wait_until(lambda: self.state(name, device) == state)


@contextmanager
def home_assistant(folder, broker):
    folder.mkdir()
    (folder / "configuration.yaml").touch()
    command = [PYTHON, "-I", PROGRAM, folder, str(broker.port)]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True)
    with process:
        try:
            (running := HomeAssistant(process, folder / "log")).ask()
            yield running
        finally:
            process.kill()


@pytest.mark.timeout(400)
def test_from_discovery_to_removal(broker, daemon, pacing_video, quiet_video, tmp_path):
    door = {"source": pacing_video, "snapshots": True, "zones": {PATH: rectangle()}}
    door["lines"] = {PATH: {"points": [[0.5, 0], [0.5, 1]]}}
    mqtt, subscriber = {"stats_interval_s": 1}, broker.subscribe()
    with home_assistant(tmp_path / "home", broker) as home:
        daemon.configure(broker, {DOOR: door, "yard": {"source": quiet_video}}, mqtt).start()
        home.wait_for("Motion", "off", "yard")
        home.wait_for("Motion", "on")
        home.wait_for(f"{PATH} motion", "on")
        home.wait_for("Status", "online")
        home.wait_for("Reconnects", "0")
        home.wait_for("View", "clear")
        home.wait_for("View problem", "off")
        subscriber.publish("edgekde/test/yard/view", "covered")
        home.wait_for("View", "covered", "yard")
        home.wait_for("View problem", "on", "yard")
        home.wait_until(lambda: len(home.ask()[DOOR]) == 20 and float(home.state("Frame rate")) > 0)
        home.wait_for("Recording problem", "off")
        home.wait_until(lambda: all(int(home.state(f"{PATH} {way}")) > 0 for way in ("in", "out")))
        # An event's state is the time at which it last fired.
        home.wait_until(lambda: home.state(f"{PATH} crossed").startswith("20"))
        home.call("press", "Take snapshot")
        subscriber.wait_until(lambda: any(b'"request"' in m.payload for m in subscriber.on("+/+/+/snapshot")))

        home.call("turn_off", "Detection")
        home.wait_for("Detection", "off")
        home.wait_for("Status", "disabled")
        home.wait_for("Motion", "unavailable")
        # An image's state is the time of its last picture.
        home.wait_until(lambda: all(home.state(image).startswith("20") for image in ("Mask", "Snapshot")))
        home.call("set_value", "Sensitivity", value=0.61)
        home.wait_for("Sensitivity", "0.61")
        home.call("turn_on", "Detection")
        home.wait_for("Motion", "on")
        home.call("press", "Relearn background")
        subscriber.wait_until(lambda: "relearn" in [event["reason"] for event in subscriber.events()])

        daemon.kill()
        home.wait_until(
            lambda: {e["state"] for device in home.ask().values() for e in device.values()} == {"unavailable"}
        )

        daemon.configure(broker, {DOOR: {"source": pacing_video}}, mqtt).start()
        home.wait_until(lambda: {name: len(device) for name, device in home.ask().items()} == {DOOR: 14})
        home.wait_for("Sensitivity", "0.61")

        broker.kill()
        home.wait_for("Sensitivity", "unavailable")
        broker.start()
        home.wait_for("Sensitivity", "0.61")
    log = (tmp_path / "home/log").read_text()
    assert not [line for line in log.splitlines() if "template" in line.lower() or "not part of this test" in line]

    # With nothing retained, only its birth message can bring a new Home Assistant the device.
    (config,) = [topic for topic in broker.retained() if topic.endswith("/config")]
    subscriber.publish(config, "", retain=True)
    with home_assistant(tmp_path / "new home", broker) as home:
        home.wait_for("Detection", "on")
        home.wait_until(lambda: home.state("Motion") in ("on", "off"))
