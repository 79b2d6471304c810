"""What the page needs of a daemon."""

from collections.abc import Mapping
from typing import Any, Protocol

from edgekde.history import History
from edgekde.monitor import Camera


class Controls(Protocol):
    @property
    def cameras(self) -> Mapping[str, Camera]: ...

    def change(self, name: str, changes: Mapping[str, Any]) -> str | None:
        """Raises InputError if any part is at fault. Returns why it could not be saved, if so."""

    def press(self, name: str, button: str) -> None: ...


class Daemon(Protocol):
    @property
    def controls(self) -> Controls: ...

    @property
    def history(self) -> History: ...

    def problems(self) -> list[str]:
        """What is wrong just now, beyond any one camera."""
