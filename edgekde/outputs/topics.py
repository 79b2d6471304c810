"""The topics, and the names that may appear in them."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator

MAX_NAME_LENGTH = 64
MAX_PREFIX_LEVELS = 8


def check_name(name: str) -> str:
    """A name is one level of a topic, so it cannot hold what MQTT gives a meaning to."""
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ValueError(f"a name needs 1 to {MAX_NAME_LENGTH} characters")
    if name != name.strip():
        raise ValueError("a name cannot begin or end with a space")
    if not name.isprintable():
        raise ValueError("a name cannot hold control or invisible characters")
    if reserved := [character for character in name if character in "/+#"]:
        raise ValueError(f"a name cannot hold '{reserved[0]}', which has a meaning in MQTT topics")
    if name[0] in "$.":
        raise ValueError(f"a name cannot begin with '{name[0]}'")
    return name


def _check_prefix(prefix: str) -> str:
    levels = prefix.strip().strip("/").split("/")
    if len(levels) > MAX_PREFIX_LEVELS:
        raise ValueError(f"can have at most {MAX_PREFIX_LEVELS} levels")
    return "/".join(map(check_name, levels))


Name = Annotated[str, AfterValidator(check_name)]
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

    @property
    def camera_state_filters(self) -> list[str]:
        """Matches everything that the node retains for any camera, and no command."""
        return [self.camera("+", leaf) for leaf in ("status", "motion", "zones/+/motion", "+/state")]
