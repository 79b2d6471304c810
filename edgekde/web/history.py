"""The page's requests for kept events, their pictures and their clips."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any

from aiohttp import web
from pydantic import BaseModel, Field, ValidationError

from edgekde.history import History, HistoryError, StoredEvent
from edgekde.monitor import Camera
from edgekde.types import InputError

# A few screens of pictures, in rows of two, three, four or five.
PAGE_SIZE = 60
# Less than the page waits for an answer, so that it can name the cause.
_DISK_PATIENCE_S = 6.0

# From the year 1 to the year 9999, which is all that a date field gives.
_UnixMs = Annotated[int, Field(ge=-62_135_000_000_000, le=253_402_000_000_000)]


class _Query(BaseModel):
    """The browser gives the ends of its own day, so the daemon need not know its time zone."""

    since: _UnixMs
    until: _UnixMs
    camera: str | None = None
    zone: str | None = None
    line: str | None = None
    after: str | None = None
    # For a zone that is seldom entered, this reads the whole history, so the page asks once for each day that it opens.
    neighbours: bool = False


class HistoryRoutes:
    def __init__(self, history: History, cameras: Mapping[str, Camera]) -> None:
        self._history, self._cameras = history, cameras
        # Threads of its own, so that a disk that hangs cannot hold up the rest of the page.
        self._threads = ThreadPoolExecutor(2, "web history")

    def add_to(self, application: web.Application) -> None:
        async def stop(_application: web.Application) -> None:
            self._threads.shutdown(wait=False, cancel_futures=True)

        application.on_cleanup.append(stop)
        application.add_routes(
            [
                web.get("/api/history", self._list),
                web.post("/api/delete", self._delete),
                web.get("/media/picture", self._picture),
                web.get("/media/clip", self._clip),
            ]
        )

    async def _on_disk[Result](self, work: Callable[[], Result]) -> Result:
        try:
            running = asyncio.get_running_loop().run_in_executor(self._threads, work)
            return await asyncio.wait_for(running, _DISK_PATIENCE_S)
        except TimeoutError:
            raise web.HTTPServiceUnavailable(text="The history's disk is slow, or does not answer.") from None
        except HistoryError as error:
            raise web.HTTPServiceUnavailable(text=f"The history has a problem: {error}.") from None
        except InputError as error:
            raise web.HTTPBadRequest(text=f"That cannot be done: {error}.") from None

    async def _list(self, request: web.Request) -> web.Response:
        try:
            query = _Query.model_validate(dict(request.query))
        except ValidationError:
            raise web.HTTPBadRequest(text="That is not a day that the history can hold.") from None
        return web.json_response(await self._on_disk(partial(self._listing, query)))

    def _listing(self, query: _Query) -> dict[str, Any]:
        """One page of a day, what it can be filtered by, and the times of the nearest events on other days."""
        since, until = (datetime.fromtimestamp(ms / 1000, UTC) for ms in (query.since, query.until))
        find = partial(self._history.events, camera=query.camera, zone=query.zone, line=query.line)
        found = find(since, until, after=query.after, limit=PAGE_SIZE + 1)
        events = [_describe(event) for event in found[:PAGE_SIZE]]
        neighbours = {}
        if query.neighbours:
            nearest = {"earlier": find(until=since, limit=1), "later": find(since=until, limit=1, oldest_first=True)}
            neighbours = {side: _text(events[0].start) for side, events in nearest.items() if events}
        settings = [camera.settings for name, camera in self._cameras.items() if query.camera in (name, None)]
        zones = {name for each in settings for name in each.zones}
        lines = {name for each in settings for name in each.lines}
        return {
            "events": events,
            "more": len(found) > PAGE_SIZE,
            **neighbours,
            "cameras": sorted({*self._cameras, *self._history.cameras()}),
            "zones": sorted(zones | {zone["name"] for event in events for zone in event["zones"]}),
            "lines": sorted(lines | {crossing["line"] for event in events for crossing in event["crossings"]}),
        }

    async def _event(self, request: web.Request) -> StoredEvent:
        if event := await self._on_disk(partial(self._history.get, request.query.get("event", ""))):
            return event
        raise web.HTTPNotFound(text="That event is no longer kept.")

    async def _picture(self, request: web.Request) -> web.FileResponse:
        if picture := (await self._event(request)).picture:
            return web.FileResponse(picture.path, headers={"Content-Type": "image/jpeg"})
        raise web.HTTPNotFound(text="That event has no picture.")

    async def _clip(self, request: web.Request) -> web.FileResponse:
        """Answers requests for a range too, with which a player seeks."""
        parts = {str(number): clip for number, clip in enumerate((await self._event(request)).clips)}
        if clip := parts.get(request.query.get("part", "0")):
            return web.FileResponse(clip.path, headers={"Content-Type": "video/mp4"})
        raise web.HTTPNotFound(text="That event has no such clip.")

    async def _delete(self, request: web.Request) -> web.Response:
        await self._on_disk(partial(self._history.delete, request.query.get("event", "")))
        return web.json_response({})


def _describe(event: StoredEvent) -> dict[str, Any]:
    """`picture` changes when a better one is kept. `clips` are the times at which the parts start."""
    details, picture = event.details, event.picture
    return {
        "id": event.id,
        "cursor": event.cursor,
        "camera": event.camera,
        "start": _text(event.start),
        "is_open": event.is_open,
        "duration_s": details["duration_s"],
        "zones": [{"name": name, "start": stretches[0]["start"]} for name, stretches in details["zones"].items()],
        "crossings": details.get("crossings", []),
        "picture": f"{_text(picture.start)} {picture.size_bytes}" if picture else None,
        "clips": [_text(clip.start) for clip in event.clips],
    }


def _text(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds")
