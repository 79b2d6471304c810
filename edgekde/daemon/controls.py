"""Changes to running cameras: checked, applied, saved and made known, whoever asks for them."""

import logging
import threading
from collections.abc import Mapping
from typing import Any

from edgekde.config.overrides import Overrides
from edgekde.daemon.camera import Camera
from edgekde.mqtt.discovery import Device, Discovery
from edgekde.types import InputError

log = logging.getLogger(__name__)


class Controls:
    """Safe from any thread that may wait for the disk."""

    def __init__(self, cameras: Mapping[str, Camera], overrides: Overrides, discovery: Discovery) -> None:
        self.cameras = cameras
        self._overrides, self._discovery = overrides, discovery
        self._lock = threading.Lock()
        for note in overrides.notes:
            log.warning("%s", note)
        if lines := list(overrides.lines()):
            log.info(
                "%d changes made over MQTT or on the web page are in force; `edgekde check` lists them", len(lines)
            )
        self._save()
        for camera in cameras.values():
            self._make_known(camera)

    def change(self, name: str, changes: Mapping[str, Any]) -> str | None:
        """Raises InputError, and changes nothing, if any part is at fault. Returns why it could not be saved, if so."""
        with self._lock:
            camera = self.cameras[name]
            config = self._overrides.change(name, changes)
            if config != camera.config:
                log.info("%s: changed: %s", name, ", ".join(changes))
                camera.config = config
            # Saved first, so that a state which a subscriber has seen outlasts a crash.
            unsaved = self._save()
            self._make_known(camera)
            return unsaved

    def _save(self) -> str | None:
        try:
            self._overrides.save()
        except InputError as error:
            log.warning("%s, so changes last only until the daemon stops", str(error))
            return f"{error}, so this change lasts only until the daemon stops"
        return None

    def _make_known(self, camera: Camera) -> None:
        config = camera.config
        camera.publisher.show_settings(config.enabled, config.sensitivity, config.zones)
        self._discovery.announce(Device(camera.name, tuple(config.zones), config.mask_fps > 0, config.snapshots))
