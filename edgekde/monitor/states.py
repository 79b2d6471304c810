"""What a camera says about itself. `STATES` is the one list from which topics, discovery and the page follow."""

from typing import Literal, NamedTuple, get_args

from edgekde.types.events import View

Status = Literal["warming_up", "online", "offline", "disabled"]


class CameraState(NamedTuple):
    """`view` is that of the latest frame, and `zones` are the zones that have motion."""

    status: Status
    view: View = "clear"
    motion: bool = False
    zones: tuple[str, ...] = ()


class State(NamedTuple):
    """A field of `CameraState`, as others are shown it.

    `options` are the words that it can take; a state without them is on or off. `valid_while` lists the statuses
    in which it can be believed, and is empty if it always can. `when_gone` is its last value when the camera is
    removed. Any value other than `healthy`, where that is given, is a problem that the user should see to.
    """

    name: str
    label: str
    options: tuple[str, ...] = ()
    valid_while: tuple[Status, ...] = ()
    when_gone: str | bool | None = None
    healthy: str | None = None


STATUS = State("status", "Status", get_args(Status), when_gone="offline")
VIEW = State("view", "View", get_args(View), valid_while=("online", "warming_up"), healthy="clear")
MOTION = State("motion", "Motion", valid_while=("online",), when_gone=False)
# Each comes after those that say whether it can be believed.
STATES = (STATUS, VIEW, MOTION)

# For the log and the page.
VIEW_PROBLEMS: dict[View, str] = {
    "dark": "the picture is too dark to show motion",
    "covered": "the lens seems to be covered",
    "blurred": "the picture has become blurred",
    "moved": "the camera seems to have been moved, so check its zones",
    "frozen": "the camera keeps sending the same picture",
}
