"""Changes to running cameras: checked, applied, saved and made known, whoever asks for them."""

import logging
import threading
from collections.abc import Callable, Mapping
from typing import Any

from edgekde.config import CameraConfig
from edgekde.config.overrides import Overrides
from edgekde.monitor import Camera
from edgekde.types import InputError

log = logging.getLogger(__name__)

Observer = Callable[[str, CameraConfig], None]


class Controls:
    """Safe from any thread that may wait for the disk."""

    def __init__(self, cameras: Mapping[str, Camera], overrides: Overrides) -> None:
        self.cameras = cameras
        self._overrides = overrides
        self._observers: list[Observer] = []
        self._lock = threading.Lock()
        for note in overrides.notes:
            log.warning("%s", note)
        if lines := list(overrides.lines()):
            log.info(
                "%d changes made over MQTT or on the web page are in force; `edgekde check` lists them", len(lines)
            )
        self._save()

    def observe(self, observer: Observer) -> None:
        """`observer` is given each camera's name and config now, and again after each change."""
        with self._lock:
            self._observers.append(observer)
            for name, config in self._overrides.in_force.items():
                observer(name, config)

    def change(self, name: str, changes: Mapping[str, Any]) -> str | None:
        """Raises InputError, and changes nothing, if any part is at fault. Returns why it could not be saved, if so."""
        with self._lock:
            camera = self.cameras[name]
            config = self._overrides.change(name, changes)
            if config != camera.settings:
                log.info("%s: changed: %s", name, ", ".join(changes))
                camera.settings = config
            # Saved first, so that a state which a subscriber has seen outlasts a crash.
            unsaved = self._save()
            for observer in self._observers:
                observer(name, config)
            return unsaved

    def press(self, name: str, button: str) -> None:
        """`button` is the name of a control of that kind."""
        getattr(self.cameras[name], button)()

    def _save(self) -> str | None:
        try:
            self._overrides.save()
        except InputError as error:
            log.warning("%s, so changes last only until the daemon stops", str(error))
            return f"{error}, so this change lasts only until the daemon stops"
        return None
