"""Frames from files, folders and cameras."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edgekde.sources.capture import Capture, Ended, Offline
    from edgekde.sources.recordings.recording import Recording
    from edgekde.sources.settings import SourceSettings

__all__ = ["Capture", "Ended", "Offline", "Recording", "SourceSettings"]

_MODULES = {
    "Capture": "capture",
    "Ended": "capture",
    "Offline": "capture",
    "Recording": "recordings.recording",
    "SourceSettings": "settings",
}


def __getattr__(name: str) -> Any:
    """Load on first use, so that the daemon never pays for PyAV, nor a capture process for pydantic."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
