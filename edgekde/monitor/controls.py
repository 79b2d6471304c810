"""What can be changed on a running camera. Commands, overrides, discovery and the page all follow `CONTROLS`."""

from typing import Literal, NamedTuple

Kind = Literal["switch", "fraction", "areas", "button", "request"]


class Control(NamedTuple):
    """A button calls the `Camera` method of its name, and a request asks for the MQTT message of its name. Any other
    control sets the camera's key of its name.

    A fraction runs from 0 to 1, and areas are a table of named outlines or lines. A control that is `remote` has a
    command topic and a Home Assistant entity, which shows `icon`, and is among the device's settings if it is `tuning`.
    """

    name: str
    kind: Kind
    label: str
    remote: bool = False
    icon: str = ""
    tuning: bool = True

    @property
    def has_value(self) -> bool:
        return self.kind not in ("button", "request")


CONTROLS = (
    Control("enabled", "switch", "Detection", remote=True, icon="mdi:motion-sensor", tuning=False),
    Control("sensitivity", "fraction", "Sensitivity", remote=True, icon="mdi:tune"),
    Control("relearn", "button", "Relearn background", remote=True, icon="mdi:image-refresh"),
    Control("record", "switch", "Recording", remote=True, icon="mdi:record-rec", tuning=False),
    Control("snapshot", "request", "Take snapshot", remote=True, icon="mdi:camera", tuning=False),
    Control("zones_only", "switch", "Only motion in zones counts"),
    Control("zones", "areas", "Zones"),
    Control("ignore", "areas", "Ignore areas"),
    Control("privacy", "areas", "Privacy areas"),
    Control("lines", "areas", "Lines"),
)
REMOTE_CONTROLS = {control.name: control for control in CONTROLS if control.remote}


def names_of(*kinds: Kind) -> tuple[str, ...]:
    return tuple(control.name for control in CONTROLS if control.kind in kinds)
