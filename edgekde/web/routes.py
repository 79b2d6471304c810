"""What the page asks for."""

import asyncio
import json
from functools import partial
from importlib.resources import files
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from edgekde.monitor import Camera, Report
from edgekde.monitor.controls import names_of
from edgekde.monitor.states import STATES, VIEW, VIEW_PROBLEMS
from edgekde.pictures import drawing
from edgekde.types import InputError
from edgekde.web.guard import HEADERS, Guard
from edgekde.web.journal import Journal
from edgekde.web.live import LiveView
from edgekde.web.protocols import Daemon

MAX_REQUEST_BYTES = 256 * 1024
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


class _Watched:
    """The page's listener to one camera."""

    def __init__(self, camera: Camera, loop: asyncio.AbstractEventLoop) -> None:
        self.name, self._camera = camera.name, camera
        self.journal, self.live = Journal(), LiveView(loop, lambda: subscription.request_frame())
        subscription = camera.monitor.listen("the web page", self._note, ignored_too=True)

    def _note(self, report: Report) -> None:
        if report.outcome:
            self.live.offer(report.outcome)
        self.journal.note(report)

    def summary(self) -> dict[str, Any]:
        now = self._camera.monitor.state
        states = {state.name: getattr(now, state.name) for state in STATES}
        watching = now.status in VIEW.valid_while
        return {"name": self.name, **states, "problem": VIEW_PROBLEMS.get(now.view) if watching else None}

    def detail(self) -> dict[str, Any]:
        """Only the controls' settings are given, since the others hold the camera's login."""
        settings, moving = self._camera.settings, self._camera.monitor.state.zones
        areas = {
            table: [{"name": name, **dict(area)} for name, area in getattr(settings, table).items()]
            for table in names_of("areas")
        }
        for zone in areas["zones"]:
            zone["motion"] = zone["name"] in moving
        return {
            **self.summary(),
            **settings.model_dump(include={*names_of("switch", "fraction"), "min_area"}),
            **areas,
            "events": self.journal.events(),
            "ignored": self.journal.ignored(),
        }


class Routes:
    """A camera is named in the query, as in `/api/state?camera=front`."""

    def __init__(self, daemon: Daemon, node: str, loop: asyncio.AbstractEventLoop) -> None:
        self._controls, self._problems, self._node = daemon.controls, daemon.problems, node
        self._watched = {name: _Watched(camera, loop) for name, camera in self._controls.cameras.items()}
        self._assets = {asset.name: asset for asset in files("edgekde.web").joinpath("static").iterdir()}

    def application(self, guard: Guard) -> web.Application:
        @web.middleware
        async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
            guard.check(request)
            return await handler(request)

        async def add_headers(_request: web.Request, response: web.StreamResponse) -> None:
            response.headers.update(HEADERS)

        application = web.Application(middlewares=[guarded], client_max_size=MAX_REQUEST_BYTES)
        application.on_response_prepare.append(add_headers)
        application.add_routes(
            [
                web.get("/", self._asset),
                web.get("/{name}", self._asset),
                web.get("/api/state", self._state),
                web.get("/api/frame", self._frame),
                web.get("/api/thumbnail", self._thumbnail),
                web.post("/api/change", self._change),
                *(web.post(f"/api/{button}", partial(self._press, button)) for button in names_of("button")),
            ]
        )
        return application

    def _camera(self, request: web.Request) -> _Watched:
        if watched := self._watched.get(request.query.get("camera") or next(iter(self._watched))):
            return watched
        raise web.HTTPNotFound(text="There is no such camera.")

    async def _asset(self, request: web.Request) -> web.Response:
        name = request.match_info.get("name", "index.html")
        if name not in self._assets or not (kind := _TYPES.get(name.rpartition(".")[2])):
            raise web.HTTPNotFound
        return web.Response(body=self._assets[name].read_bytes(), content_type=kind, charset="utf-8")

    async def _state(self, request: web.Request) -> web.Response:
        cameras = [watched.summary() for watched in self._watched.values()]
        camera = self._camera(request).detail()
        return web.json_response(
            {"node": self._node, "problems": self._problems(), "cameras": cameras, "camera": camera}
        )

    async def _frame(self, request: web.Request) -> web.Response:
        if not (frame := await self._camera(request).live.next()):
            return web.Response(status=204)
        return web.Response(body=frame.jpeg, content_type="image/jpeg", headers={"X-Frame": frame.about})

    async def _thumbnail(self, request: web.Request) -> web.Response:
        if not (kept := self._camera(request).journal.thumbnail(request.query.get("event", ""))):
            raise web.HTTPNotFound(text="There is no picture of that event.")
        image = drawing.annotate(kept.picture, kept.mask, kept.observation)
        return web.Response(body=drawing.encode_jpeg(image, quality=90), content_type="image/jpeg")

    async def _change(self, request: web.Request) -> web.Response:
        name = self._camera(request).name
        try:
            changes = json.loads(await request.read())
        except (ValueError, RecursionError):
            changes = None
        if not isinstance(changes, dict):
            raise web.HTTPBadRequest(text="The request must be a JSON object.")
        try:
            unsaved = await asyncio.to_thread(self._controls.change, name, changes)
        except InputError as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        return web.json_response({"warning": unsaved})

    async def _press(self, button: str, request: web.Request) -> web.Response:
        self._controls.press(self._camera(request).name, button)
        return web.json_response({})
