"""What the page asks for."""

import asyncio
import json
from importlib.resources import files
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from edgekde.pictures import drawing
from edgekde.pipeline import Step
from edgekde.types import InputError
from edgekde.web.guard import HEADERS, Guard
from edgekde.web.journal import Journal
from edgekde.web.live import LiveView
from edgekde.web.protocols import Camera, Controls

MAX_REQUEST_BYTES = 256 * 1024
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


class _Watched:
    def __init__(self, name: str, camera: Camera, loop: asyncio.AbstractEventLoop) -> None:
        self.name, self.camera = name, camera
        self.journal, self.live = Journal(), LiveView(loop)
        camera.publisher.on_event = self.journal.note_event
        camera.on_step = self._take

    def _take(self, step: Step) -> None:
        self.journal.note_step(step)
        self.live.offer(step)

    def summary(self) -> dict[str, Any]:
        return {"name": self.name, "status": self.camera.publisher.status, "motion": self.camera.publisher.motion}

    def detail(self) -> dict[str, Any]:
        """Settings are picked one by one, since the config also holds the camera's login."""
        config, moving = self.camera.config, self.camera.publisher.current_zones
        return {
            **self.summary(),
            **config.model_dump(include={"enabled", "sensitivity", "zones_only", "min_area"}),
            "zones": [{"name": name, "motion": name in moving, **dict(zone)} for name, zone in config.zones.items()],
            "ignore": [{"name": name, **dict(area)} for name, area in config.ignore.items()],
            "events": self.journal.events(),
            "ignored": self.journal.ignored(),
        }


class Routes:
    """A camera is named in the query, as in `/api/state?camera=front`."""

    def __init__(self, controls: Controls, node: str, loop: asyncio.AbstractEventLoop) -> None:
        self._controls, self._node = controls, node
        self._watched = {name: _Watched(name, camera, loop) for name, camera in controls.cameras.items()}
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
                web.post("/api/relearn", self._relearn),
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
        return web.json_response({"node": self._node, "cameras": cameras, "camera": self._camera(request).detail()})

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

    async def _relearn(self, request: web.Request) -> web.Response:
        self._camera(request).camera.relearn()
        return web.json_response({})
