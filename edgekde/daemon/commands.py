"""Commands that come over MQTT, on `<camera>/<setting>/set`."""

import logging
import queue
import re
import threading
import time
from collections.abc import Callable

from paho.mqtt.client import MQTTMessage

from edgekde.daemon.controls import Controls
from edgekde.monitor.controls import REMOTE_CONTROLS
from edgekde.mqtt.client import Link
from edgekde.mqtt.payloads import ResultPayload
from edgekde.mqtt.topics import PROBE
from edgekde.types import InputError
from edgekde.types.names import MAX_NAME_LENGTH

log = logging.getLogger(__name__)

MAX_WAITING = 256
MAX_PAYLOAD_BYTES = 64
# Between commands, so that a flood of them leaves the disk and the cameras some time.
_PAUSE_S = 0.02
_SWITCH = {"on": True, "true": True, "1": True, "off": False, "false": False, "0": False}


class Commands:
    """Carries them out in order, on a thread of its own, since the link must not wait for the disk.

    `take_snapshot` is given a camera's name, and raises InputError if that camera cannot send one.
    """

    def __init__(self, controls: Controls, link: Link, take_snapshot: Callable[[str], None]) -> None:
        self._controls, self._link, self._take_snapshot = controls, link, take_snapshot
        self._waiting: queue.SimpleQueue[tuple[str, str, bool | float] | None] = queue.SimpleQueue()
        self._stopping = False
        self.thread = threading.Thread(target=self._run, name="commands", daemon=True)
        link.subscribe(link.topics.command_filter, self._receive)

    def stop(self) -> None:
        self._stopping = True
        self._waiting.put(None)

    def _receive(self, message: MQTTMessage) -> None:
        camera, setting, _ = self._link.topics.levels(message.topic)
        if camera == PROBE:
            return
        if max(len(camera), len(setting)) > MAX_NAME_LENGTH:
            log.warning("ignored a command whose topic is too long to name a camera and a setting")
            return
        if message.retain:
            log.warning(
                "ignored the retained command on %r, which would undo later changes at each connect; "
                "publish commands without the retain flag",
                message.topic,
            )
            return
        try:
            if camera not in self._controls.cameras:
                raise InputError("there is no such camera")
            if self._waiting.qsize() >= MAX_WAITING:
                raise InputError("too many commands are waiting")
            self._waiting.put((camera, setting, read_command(setting, message.payload)))
        except InputError as error:
            # The log's rate limit goes by the first argument, and a flood may use a new topic each time.
            log.warning("refused a command: %s (on %r)", str(error), message.topic)
            self._answer(camera, ResultPayload(setting=setting, ok=False, error=str(error)))

    def _run(self) -> None:
        while (command := self._waiting.get()) and not self._stopping:
            camera, setting, value = command
            try:
                unsaved = None
                match REMOTE_CONTROLS[setting].kind:
                    case "button":
                        self._controls.press(camera, setting)
                    case "request":
                        self._take_snapshot(camera)
                    case _:
                        unsaved = self._controls.change(camera, {setting: value})
                self._answer(camera, ResultPayload(setting=setting, ok=True, warning=unsaved))
            except InputError as error:
                self._answer(camera, ResultPayload(setting=setting, ok=False, error=str(error)))
            except Exception:
                log.exception("%s: a command failed", camera)
                self._answer(camera, ResultPayload(setting=setting, ok=False, error="it failed; the log says why"))
            time.sleep(_PAUSE_S)

    def _answer(self, camera: str, result: ResultPayload) -> None:
        self._link.reply(self._link.topics.camera(camera, "result"), result.model_dump_json())


def read_command(setting: str, payload: bytes | bytearray) -> bool | float:
    """Raises InputError, which says what is wanted and does not repeat the payload."""
    text = payload.decode(errors="replace").strip().lower() if len(payload) <= MAX_PAYLOAD_BYTES else ""
    control = REMOTE_CONTROLS.get(setting)
    match control and control.kind:
        case "switch":
            if text in _SWITCH:
                return _SWITCH[text]
            raise InputError("the payload must be ON or OFF")
        case "fraction":
            if re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)(e-[0-9]+)?", text) and float(text) <= 1:
                return float(text)
            raise InputError("the payload must be a number from 0 to 1, such as 0.5")
        case "button" | "request":
            if text == "press" or _SWITCH.get(text):
                return True
            raise InputError("the payload must be PRESS or ON")
    *others, last = REMOTE_CONTROLS
    raise InputError(f"the settings are {', '.join(others)} and {last}")
