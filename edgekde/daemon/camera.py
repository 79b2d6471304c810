"""One camera's thread."""

import logging
import threading

from edgekde.monitor import Camera
from edgekde.pipeline import DamagedRecordingError
from edgekde.types import InputError

log = logging.getLogger(__name__)


class CameraThread(threading.Thread):
    """`fault` says why a file could not be played to its end, and `fatal` why no detector could be made."""

    def __init__(self, camera: Camera) -> None:
        super().__init__(name=f"camera {camera.name}", daemon=True)
        self.camera = camera
        self.fault: str | None = None
        self.fatal: str | None = None

    def run(self) -> None:
        try:
            for _report in self.camera.run():
                pass  # The monitor has handed it to the listeners.
        except DamagedRecordingError as error:
            self.fault = str(error)
        except InputError as error:
            self.fatal = str(error)
        except Exception as error:
            log.exception("%s: failed", self.camera.name)
            self.fatal = f"{type(error).__name__}; the log has the details"
