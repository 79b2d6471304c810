"""Home Assistant's MQTT discovery: a device for each camera."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from paho.mqtt.client import MQTTMessage

from edgekde.monitor.controls import REMOTE_CONTROLS, Kind
from edgekde.monitor.states import MOTION, STATES, State
from edgekde.mqtt.client import Link
from edgekde.mqtt.topics import DIRECTIONS, Topics

Entity = dict[str, Any]

_CONTROL_PLATFORMS: dict[Kind, Entity] = {
    "switch": {"platform": "switch"},
    "fraction": {"platform": "number", "min": 0, "max": 1, "step": 0.01, "mode": "slider"},
    "button": {"platform": "button"},
    "request": {"platform": "button"},
}
_CROSSING: Entity = {
    "platform": "event",
    "icon": "mdi:swap-horizontal",
    "event_types": DIRECTIONS,
    "qos": 1,
    "value_template": (
        "{{ {'event_type': value_json.direction, 'time': value_json.time, 'object': value_json.object, "
        "'event_id': value_json.id} | to_json }}"
    ),
}
# Home Assistant's statistics go on adding up when a counter of this class starts again from 0.
_COUNTER: Entity = {"platform": "sensor", "icon": "mdi:counter", "state_class": "total_increasing"}
# Each is a field of a camera's stats.
_DIAGNOSTICS: dict[str, Entity] = {
    "fps": {"name": "Frame rate", "unit_of_measurement": "fps", "state_class": "measurement", "icon": "mdi:video"},
    "latency_ms": {
        "name": "Latency",
        "unit_of_measurement": "ms",
        "device_class": "duration",
        "state_class": "measurement",
    },
    "drops": {"name": "Dropped frames", "state_class": "total_increasing", "icon": "mdi:filmstrip-off"},
    "reconnects": {"name": "Reconnects", "state_class": "total_increasing", "icon": "mdi:lan-connect"},
}


@dataclass(frozen=True)
class Device:
    """What decides a camera's entities."""

    camera: str
    zones: tuple[str, ...]
    masks: bool
    snapshots: bool
    lines: tuple[str, ...] = ()


class Discovery:
    """Keeps Home Assistant's devices in step with the cameras. Safe from any thread.

    What an earlier run announced is learnt from what it left on the broker. Unless `enabled`, that is only removed.
    """

    def __init__(self, link: Link, prefix: str, enabled: bool = True) -> None:
        self._link, self._prefix, self._enabled = link, prefix, enabled
        self._origin = {"name": "edgekde", "sw_version": version("edgekde")}
        self._devices: dict[str, Device] = {}
        # By topic: the platform of each entity that Home Assistant may still have.
        self._known: dict[str, dict[str, str]] = defaultdict(dict)
        link.on_stale = self._on_stale
        if enabled:
            link.subscribe(f"{prefix}/status", self._on_birth)

    def announce(self, device: Device) -> None:
        """Call it again when the device changes."""
        topic = self._topic(device.camera)
        with self._link.lock:
            if topic not in self._devices:
                self._link.subscribe(topic, self._on_announcement)
            self._devices[topic] = device
            if self._enabled:
                self._publish(topic)

    def _topic(self, camera: str) -> str:
        return f"{self._prefix}/device/{self._device_id(camera)}/config"

    def _device_id(self, camera: str) -> str:
        return f"edgekde_{_digest(f'{self._link.topics.base}/{camera}')}"

    def _publish(self, topic: str) -> None:
        device = self._devices[topic]
        device_id, topics = self._device_id(device.camera), self._link.topics
        entities = {key: {**entity, "unique_id": f"{device_id}_{key}"} for key, entity in _entities(device, topics)}
        config = {
            "device": {
                "identifiers": [device_id],
                "name": device.camera,
                "manufacturer": "edgekde",
                "model": f"Motion sensor on {topics.base.rpartition('/')[2]}",
                "sw_version": self._origin["sw_version"],
            },
            "origin": self._origin,
        }
        # An entity that is merely left out stays. One that is given with only its platform is removed.
        known = self._known[topic]
        removed = {key: {"platform": platform} for key, platform in known.items() if key not in entities}
        self._link.retain(topic, json.dumps({**config, "components": entities | removed}))
        known.update({key: entity["platform"] for key, entity in entities.items()})

    def _on_announcement(self, message: MQTTMessage) -> None:
        """Either what an earlier run left, or our own coming back, which shows that its removals have gone out."""
        if not self._enabled:
            if message.retain and message.payload:
                self._link.send(message.topic, "", retain=True)
            return
        known = self._known[message.topic]
        with suppress(ValueError, LookupError, TypeError, AttributeError):  # Then it is not ours.
            for key, entity in json.loads(message.payload)["components"].items():
                if message.retain:
                    known[key] = entity["platform"]
                elif list(entity) == ["platform"]:
                    known.pop(key, None)
        self._publish(message.topic)

    def _on_birth(self, message: MQTTMessage) -> None:
        if message.payload == b"online" and not message.retain:
            for topic in self._devices:
                self._link.repeat(topic)

    def _on_stale(self, state_topic: str) -> None:
        camera, *rest = self._link.topics.levels(state_topic)
        if rest == ["status"]:
            self._link.send(self._topic(camera), "", retain=True)


def _digest(text: str) -> str:
    """Ids may hold only ASCII letters and digits, and names that differ must not come to share one."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _entities(device: Device, topics: Topics) -> Iterator[tuple[str, Entity]]:
    def topic(leaf: str) -> str:
        return topics.camera(device.camera, leaf)

    def availability(state: State) -> Entity:
        if not state.valid_while:
            return of_daemon
        template = f"{{{{ 'online' if value in {list(state.valid_while)} else 'offline' }}}}"
        of_camera = {"topic": topic("status"), "value_template": template}
        return {"availability": [{"topic": topics.available}, of_camera], "availability_mode": "all"}

    of_daemon: Entity = {"availability_topic": topics.available}
    diagnostic = {"platform": "sensor", "entity_category": "diagnostic"}
    for state in STATES:
        shown = {"name": state.label, "state_topic": topic(state.name), **availability(state)}
        if state.options:
            yield state.name, {**diagnostic, **shown, "device_class": "enum", "options": state.options}
        else:
            yield state.name, {"platform": "binary_sensor", **shown, "device_class": state.name}
        if state.healthy:
            flag = {"platform": "binary_sensor", "device_class": "problem", "name": f"{state.label} problem"}
            template = f"{{{{ 'OFF' if value == '{state.healthy}' else 'ON' }}}}"
            yield f"{state.name}_problem", {**shown, **flag, "value_template": template}

    motion = {"platform": "binary_sensor", "device_class": MOTION.name, **availability(MOTION)}
    for zone in device.zones:
        state_topic = topics.zone_motion(device.camera, zone)
        yield f"zone_{_digest(zone)}", {**motion, "name": f"{zone} motion", "state_topic": state_topic}

    for line in device.lines:
        key = f"line_{_digest(line)}"
        yield (
            key,
            {
                **_CROSSING,
                **of_daemon,
                "name": f"{line} crossed",
                "state_topic": topics.line(device.camera, line, "crossed"),
            },
        )
        for direction in DIRECTIONS:
            counter = {"name": f"{line} {direction}", "state_topic": topics.line(device.camera, line, direction)}
            yield f"{key}_{direction}", {**_COUNTER, **of_daemon, **counter}

    for leaf, wanted, kind in (("mask", device.masks, "image/png"), ("snapshot", device.snapshots, "image/jpeg")):
        if wanted:
            image = {"platform": "image", "name": leaf.title(), "image_topic": topic(leaf), "content_type": kind}
            yield leaf, image | of_daemon

    for name, control in REMOTE_CONTROLS.items():
        if control.kind == "request" and not device.snapshots:
            continue
        entity = {**_CONTROL_PLATFORMS[control.kind], "name": control.label, "icon": control.icon, **of_daemon}
        entity |= {"command_topic": topic(f"{name}/set"), "qos": 1}
        if control.has_value:
            entity["state_topic"] = topic(f"{name}/state")
        if control.tuning:
            entity["entity_category"] = "config"
        yield f"{name}_request" if control.kind == "request" else name, entity

    # Jinja reads a JSON string as the same text, so no name can become part of the template.
    quoted = json.dumps(device.camera, ensure_ascii=False)
    for field, entity in _DIAGNOSTICS.items():
        template = f"{{{{ value_json.cameras[{quoted}].{field} }}}}"
        yield field, {**diagnostic, **of_daemon, **entity, "state_topic": topics.stats, "value_template": template}
    template = f"{{{{ 'ON' if value_json.cameras[{quoted}].recording_problem else 'OFF' }}}}"
    problem = {"platform": "binary_sensor", "device_class": "problem", "name": "Recording problem"}
    yield (
        "recording_problem",
        {**diagnostic, **of_daemon, **problem, "state_topic": topics.stats, "value_template": template},
    )
