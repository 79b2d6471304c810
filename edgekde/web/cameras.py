"""What the page knows of one camera."""

import asyncio
from typing import Any

from edgekde.monitor import Camera, Report
from edgekde.monitor.controls import names_of
from edgekde.monitor.states import STATES, VIEW, VIEW_PROBLEMS
from edgekde.web.areas import TABLES, keys_of
from edgekde.web.journal import Journal
from edgekde.web.live import LiveView

# The editor shows these where a zone has none of its own.
_ZONE_DEFAULTS = ("min_area", "off_delay_s")


class WatchedCamera:
    """The page's listener to one camera."""

    def __init__(self, camera: Camera, loop: asyncio.AbstractEventLoop) -> None:
        self.name, self.camera = camera.name, camera
        self.journal, self.live = Journal(), LiveView(loop, lambda: subscription.request_frame())
        subscription = camera.monitor.listen("the web page", self._note, ignored_too=True)

    def _note(self, report: Report) -> None:
        if report.outcome:
            self.live.offer(report.outcome)
        self.journal.note(report)

    def why_no_picture(self) -> str | None:
        """A sentence for the user, or None while frames are expected."""
        match self.camera.monitor.state.status:
            case "disabled":
                return "Detection is switched off."
            case "offline":
                cause = self.camera.outage or "the log says why"
                return f"No picture: {cause}." + (" edgekde keeps trying." if self.camera.settings.is_live else "")
        return None

    def summary(self) -> dict[str, Any]:
        """Only the settings that the page shows are given, since the others hold the camera's login."""
        now = self.camera.monitor.state
        states = {state.name: getattr(now, state.name) for state in STATES}
        watching = now.status in VIEW.valid_while
        values = self.camera.settings.model_dump(include={*names_of("switch", "fraction"), *_ZONE_DEFAULTS})
        return {"name": self.name, **states, **values, "problem": VIEW_PROBLEMS.get(now.view) if watching else None}

    def detail(self) -> dict[str, Any]:
        settings, moving = self.camera.settings, self.camera.monitor.state.zones
        areas = [
            {"table": table, "name": name, "keys": keys_of(area), "motion": table == "zones" and name in moving}
            for table in TABLES
            for name, area in getattr(settings, table).items()
        ]
        return {
            **self.summary(),
            "no_picture": self.why_no_picture(),
            "size": self.camera.source_size,
            "areas": areas,
            "events": self.journal.events(),
            "ignored": self.journal.ignored(),
        }
