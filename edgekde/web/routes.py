"""What the page asks for."""

import asyncio
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import TypeAdapter, ValidationError

from edgekde.events.privacy import Privacy
from edgekde.monitor.controls import names_of
from edgekde.pictures import drawing
from edgekde.types import InputError, Picture
from edgekde.web.areas import AreaEdit, changes_for
from edgekde.web.cameras import WatchedCamera
from edgekde.web.guard import HEADERS, Guard
from edgekde.web.history import HistoryRoutes
from edgekde.web.protocols import Daemon

MAX_REQUEST_BYTES = 256 * 1024
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_VALUES = TypeAdapter(dict[str, bool | float])


class Routes:
    """A camera is named in the query, as in `/api/state?camera=front`."""

    def __init__(self, daemon: Daemon, node: str, loop: asyncio.AbstractEventLoop) -> None:
        self._controls, self._problems, self._node = daemon.controls, daemon.problems, node
        self._watched = {name: WatchedCamera(camera, loop) for name, camera in self._controls.cameras.items()}
        self._history = HistoryRoutes(daemon.history, self._controls.cameras)
        self._assets = {asset.name: asset for asset in files("edgekde.web").joinpath("static").iterdir()}
        # Held from the check of an edit until it is in force, so that two browsers cannot both pass the check.
        self._editing = asyncio.Lock()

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
                web.get("/media/still.jpg", self._still),
                web.get("/{name}", self._asset),
                web.get("/api/state", self._state),
                web.get("/api/frame", self._frame),
                web.get("/api/thumbnail", self._thumbnail),
                web.post("/api/change", self._change),
                web.post("/api/area", self._edit_area),
                *(web.post(f"/api/{button}", partial(self._press, button)) for button in names_of("button")),
            ]
        )
        self._history.add_to(application)
        return application

    def _camera(self, request: web.Request) -> WatchedCamera:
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
        return web.Response(body=frame.tinted_jpeg, content_type="image/jpeg", headers={"X-Boxes": frame.boxes_json})

    async def _still(self, request: web.Request) -> web.Response:
        watched = self._camera(request)
        if watched.why_no_picture() or not (frame := await watched.live.next()):
            raise web.HTTPServiceUnavailable(text=watched.why_no_picture() or "The camera has sent no picture in time.")
        return web.Response(body=frame.clean_jpeg, content_type="image/jpeg")

    async def _thumbnail(self, request: web.Request) -> web.Response:
        watched = self._camera(request)
        if not (kept := watched.journal.thumbnail(request.query.get("event", ""))):
            raise web.HTTPNotFound(text="There is no picture of that event.")
        # A privacy area may have been drawn since this picture was kept.
        privacy = Privacy(watched.camera.settings.privacy.values())
        image = drawing.annotate(privacy.apply(kept.picture), privacy.apply(Picture(kept.mask)).luma, kept.observation)
        return web.Response(body=drawing.encode_jpeg(image, quality=90), content_type="image/jpeg")

    async def _change(self, request: web.Request) -> web.Response:
        """Sets switches and the sensitivity."""
        return await self._apply(self._camera(request).name, await _read(request, _VALUES.validate_json))

    async def _edit_area(self, request: web.Request) -> web.Response:
        watched, edit = self._camera(request), await _read(request, AreaEdit.model_validate_json)
        async with self._editing:
            return await self._apply(watched.name, changes_for(edit, watched.camera.settings))

    async def _apply(self, name: str, changes: dict[str, Any]) -> web.Response:
        try:
            unsaved = await asyncio.to_thread(self._controls.change, name, changes)
        except InputError as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        return web.json_response({"warning": unsaved})

    async def _press(self, button: str, request: web.Request) -> web.Response:
        self._controls.press(self._camera(request).name, button)
        return web.json_response({})


async def _read[Body](request: web.Request, parse: Callable[[bytes], Body]) -> Body:
    try:
        return parse(await request.read())
    except ValidationError:
        raise web.HTTPBadRequest(text="The request is not one that the page makes.") from None
