"""The topics of a node."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator

from edgekde.monitor.states import MOTION, STATES
from edgekde.types.names import check_name

MAX_PREFIX_LEVELS = 8
# The level under which `edgekde doctor` sends its test messages. No camera's name can begin with a dot.
PROBE = ".doctor"
DIRECTIONS = ("in", "out")


def _check_prefix(prefix: str) -> str:
    levels = prefix.strip().strip("/").split("/")
    if len(levels) > MAX_PREFIX_LEVELS:
        raise ValueError(f"can have at most {MAX_PREFIX_LEVELS} levels")
    return "/".join(map(check_name, levels))


Prefix = Annotated[str, AfterValidator(_check_prefix)]


@dataclass(frozen=True)
class Topics:
    """The topics of one node. `base` is `<prefix>/<node>`."""

    base: str

    @property
    def available(self) -> str:
        return f"{self.base}/available"

    @property
    def stats(self) -> str:
        return f"{self.base}/stats"

    def camera(self, name: str, leaf: str) -> str:
        return f"{self.base}/{name}/{leaf}"

    def zone_motion(self, camera: str, zone: str) -> str:
        return self.camera(camera, f"zones/{zone}/{MOTION.name}")

    def line(self, camera: str, line: str, leaf: str) -> str:
        """`leaf` is `crossed`, or one of DIRECTIONS for its count."""
        return self.camera(camera, f"lines/{line}/{leaf}")

    def levels(self, topic: str) -> list[str]:
        """What follows the base: the camera's name, and the rest."""
        return topic.removeprefix(f"{self.base}/").split("/")

    @property
    def command_filter(self) -> str:
        return self.camera("+", "+/set")

    @property
    def camera_state_filters(self) -> list[str]:
        """Matches everything that the node retains for any camera, and no command."""
        leaves = [*(state.name for state in STATES), "+/state"]
        counts = [self.line("+", "+", direction) for direction in DIRECTIONS]
        return [*(self.camera("+", leaf) for leaf in leaves), self.zone_motion("+", "+"), *counts]
