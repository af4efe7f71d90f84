"""The server's routes."""

import asyncio
import json
import logging
import traceback
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from functools import partial
from importlib.resources import files
from typing import Any, NoReturn, TypeVar

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from cosa_keras.errors import CosaError
from cosa_keras.serving.server import protocol
from cosa_keras.serving.server.admission import Admission, Limits
from cosa_keras.serving.server.origins import SameOrigin
from cosa_keras.serving.server.refusals import RefusalError
from cosa_keras.serving.server.servable import Servable

Result = TypeVar("Result")
Handler = Callable[[Request], Coroutine[Any, Any, object]]

_PAGE = {
    "/": ("index.html", "text/html"),
    "/style.css": ("style.css", "text/css"),
    "/script.js": ("script.js", "text/javascript"),
    "/maps.js": ("maps.js", "text/javascript"),
}
_PAGE_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
}

log = logging.getLogger(__name__)


class App:
    """`asgi` is the application. `names` are those it answers to, beside `localhost`."""

    def __init__(self, servable: Servable, limits: Limits, names: Iterable[str]) -> None:
        self._servable, self._limits, self._admission = servable, limits, Admission(limits)
        self._stopping = asyncio.Event()
        routes = [
            *(Route(path, partial(_send, _page_file(*file))) for path, file in _PAGE.items()),
            Route("/explain", partial(self._respond, self._explain), methods=["POST"]),
            Route("/{path:path}", partial(self._respond, self._rest), methods=["GET", "POST"]),
        ]
        self.asgi = Starlette(routes=routes, middleware=[Middleware(SameOrigin, names)])

    def stop(self) -> None:
        """Every request that is under way, or still comes, is answered 503."""
        self._stopping.set()

    async def _respond(self, handler: Handler, request: Request) -> Response:
        try:
            content = await _unless(self._stopped(), handler(request))
            return Response(json.dumps(content), media_type="application/json")
        except Exception as error:  # The server outlives any one request.
            # Its frames hold the request in a cycle, which would stay until a collection.
            traceback.clear_frames(error.__traceback__)
            return _refusal_for(error).response()

    async def _stopped(self) -> NoReturn:
        await self._stopping.wait()
        raise RefusalError(503, "The server is stopping.")

    async def _rest(self, request: Request) -> object:
        method = request.method.replace("HEAD", "GET")
        call = protocol.call_of(method, request.scope["path"])
        if call == ":predict":
            return await self._predict(request)
        return protocol.metadata(self._servable.signatures) if call else protocol.STATUS

    async def _predict(self, request: Request) -> object:
        servable = self._servable
        async with self._admission.body_of(request) as body:
            asked = protocol.prediction_of(body, servable.signatures, self._limits.request_rows)
            body.clear()
            with self._admission.rows(len(asked.rows)):
                wants_maps = "attention" in asked.signature.outputs
                if "image_bytes" in asked.signature.inputs:
                    work = servable.of_photos(list(map(protocol.file_in, asked.rows)), wants_maps)
                else:
                    rows = [protocol.features_in(row, servable.width) for row in asked.rows]
                    work = servable.of_features(rows, wants_maps)
                asked.rows.clear()  # What waits is then smaller than the body that was counted.
                return asked.reply(await _unless(_hung_up(request), work))

    async def _explain(self, request: Request) -> object:
        async with self._admission.body_of(request) as body:
            file = bytes(body)
            body.clear()
            with self._admission.rows(1):
                return await _unless(_hung_up(request), self._servable.for_page(file))


async def _unless(failure: Awaitable[NoReturn], work: Awaitable[Result]) -> Result:
    """The work's result; but it is given up if `failure` raises first."""
    failing, working = asyncio.ensure_future(failure), asyncio.ensure_future(work)
    try:
        await asyncio.wait((failing, working), return_when=asyncio.FIRST_COMPLETED)
        return (working if working.done() else failing).result()
    finally:
        failing.cancel()
        working.cancel()
        await asyncio.gather(failing, working, return_exceptions=True)


async def _hung_up(request: Request) -> NoReturn:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    raise ClientDisconnect


def _refusal_for(error: Exception) -> RefusalError:
    if isinstance(error, RefusalError):
        return error
    if isinstance(error, ClientDisconnect):
        return RefusalError(400, "The client has gone.")
    log.warning("A request failed: %s: %s", type(error).__name__, error)
    is_ours = isinstance(error, CosaError)
    return RefusalError(500, str(error) if is_ours else "It failed. The server's log says why.")


def _page_file(name: str, kind: str) -> Response:
    content = (files("cosa_keras.serving.server") / "page" / name).read_bytes()
    return Response(content, headers=_PAGE_HEADERS, media_type=kind)


async def _send(response: Response, _: Request) -> Response:
    return response
