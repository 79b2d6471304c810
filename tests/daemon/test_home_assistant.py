"""Against a real Home Assistant. tools/check-home-assistant installs one and runs this."""

import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from itertools import dropwhile
from pathlib import Path
from textwrap import indent

import pytest

from tests.support.areas import rectangle
from tests.support.waiting import wait_until

PYTHON = os.environ.get("EDGEKDE_TEST_HOME_ASSISTANT")
PROGRAM = Path(__file__).parents[1] / "support/home_assistant_process.py"
DOCS = Path(__file__).parents[2] / "docs"
# Quotes and braces would break out of a template.
DOOR, PATH = "Entrée \"}} {{ 1 \\ <b>🚪'", "allée & <i>"

pytestmark = pytest.mark.skipif(not PYTHON, reason="opt-in; run tools/check-home-assistant")


class HomeAssistant:
    def __init__(self, process, log):
        self._process, self._log = process, log

    def ask(self, *call):
        return self._request(call)

    def household(self, states=None):
        return self._request(states or {})

    def calls(self, service):
        return [call for call in self.household()["calls"] if call["service"] == service]

    def _request(self, request):
        print(json.dumps(request), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        assert answer, self._log.read_text()
        return json.loads(answer)

    def state(self, name, device=DOOR):
        return self.ask().get(device, {}).get(name, {}).get("state")

    def call(self, service, name, device=DOOR, **data):
        entity = self.ask()[device][name]["id"]
        self.ask(entity.partition(".")[0], service, {"entity_id": entity, **data})

    def wait_until(self, condition):
        wait_until(condition, explain=lambda: f"{self.ask()}\n{self.household()}\n{self._log.read_text()}")

    def wait_for(self, name, state, device=DOOR):
        self.wait_until(lambda: self.state(name, device) == state)


@contextmanager
def home_assistant(folder, broker, configuration=""):
    shutil.copytree(DOCS / "blueprints", folder / "blueprints/automation/edgekde")
    (folder / "configuration.yaml").write_text(configuration)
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


@pytest.mark.timeout(400)
def test_the_recipes_in_the_manual(broker, daemon, pacing_video, tmp_path):
    recipes = re.findall(r"```yaml\n(.*?)```", (DOCS / "recipes.md").read_text(), re.DOTALL)
    configuration = "automation:\n" + "".join("-\n" + indent(recipe, "  ") for recipe in recipes)
    configuration = configuration.replace("00:02:00", "00:00:01").replace("gap_s: 60", "gap_s: 8")
    door, subscriber = "Front door", broker.subscribe()

    def notifications():
        sent = [(call["message"], call.get("picture")) for call in home.calls("mobile_app_phone")]
        # With its delay cut to a second, the tamper alert can go off while the daemon is still starting.
        return list(dropwhile(lambda each: "unavailable" in each[0], sent))

    def light_is_on():
        return [call["service"] for call in home.household()["calls"] if "entity_id" in call][-1:] == ["turn_on"]

    visit = ("Motion detected.", "ffd8ff")  # A JPEG starts with these bytes.
    with home_assistant(tmp_path / "home", broker, configuration) as home:
        assert list(home.household({"sun.sun": "below_horizon"})["runs"].values()) == [0] * 4
        daemon.configure(broker, {door: {"source": pacing_video, "snapshots": True}}).start()
        home.wait_until(lambda: light_is_on() and notifications() == [visit])

        # A second event soon after is the same visit.
        home.call("press", "Relearn background", door)
        subscriber.wait_until(lambda: [event["type"] for event in subscriber.events()].count("new") == 2)
        home.wait_for("Motion", "on", door)

        home.household({"zone.home": "1", "sun.sun": "above_horizon"})
        home.wait_for("Status", "disabled", door)
        home.wait_until(lambda: not any(home.household()["runs"].values()))
        assert (light_is_on(), notifications()) == (False, [visit])

        # Motion at home, by day.
        home.call("turn_on", "Detection", door)
        home.wait_for("Motion", "on", door)
        assert not any(home.household()["runs"].values())
        home.call("turn_off", "Detection", door)
        home.wait_for("Status", "disabled", door)
        assert (light_is_on(), notifications()) == (False, [visit])

        home.household({"zone.home": "0"})
        home.wait_until(lambda: notifications() == [visit, visit])

        for view in ("dark", "covered"):
            subscriber.publish(f"edgekde/test/{door}/view", view)
            home.wait_for("View", view, door)
        daemon.kill()
        alerts = [(f"The front door camera is {state}.", None) for state in ("covered", "unavailable")]
        home.wait_until(lambda: notifications() == [visit, visit, *alerts])
    assert "automation" not in (tmp_path / "home/log").read_text()
