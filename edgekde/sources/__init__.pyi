from .capture import Capture, Ended, Offline
from .recordings.recording import Recording
from .settings import SourceSettings

__all__ = ["Capture", "Ended", "Offline", "Recording", "SourceSettings"]
