"""One camera as a sensor, with no broker in it. The daemon, `watch` and `scan` are all built on `Camera`."""

from edgekde.monitor.camera import Camera
from edgekde.monitor.listeners import Subscription
from edgekde.monitor.monitor import CameraMonitor
from edgekde.monitor.reports import EventRecord, Message, Outcome, Report
from edgekde.monitor.settings import CameraSettings
from edgekde.monitor.states import CameraState, Status

__all__ = [
    "Camera",
    "CameraMonitor",
    "CameraSettings",
    "CameraState",
    "EventRecord",
    "Message",
    "Outcome",
    "Report",
    "Status",
    "Subscription",
]
