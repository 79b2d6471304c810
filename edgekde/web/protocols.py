"""What the page needs of a daemon."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from edgekde.config import CameraConfig
from edgekde.mqtt.publisher import CameraPublisher
from edgekde.pipeline import Step


class Camera(Protocol):
    """`config` is the one in force. `on_step` is called on the camera's own thread."""

    config: CameraConfig
    publisher: CameraPublisher
    on_step: Callable[[Step], None] | None

    def relearn(self) -> None: ...


class Controls(Protocol):
    @property
    def cameras(self) -> Mapping[str, Camera]: ...

    def change(self, name: str, changes: Mapping[str, Any]) -> str | None:
        """Raises InputError if any part is at fault. Returns why it could not be saved, if so."""
