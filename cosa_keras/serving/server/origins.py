"""Keeping other web pages away from a server that the user's browser can reach."""

import ipaddress
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from cosa_keras.serving.server.refusals import RefusalError, quoted


class SameOrigin:
    """A page can post to any address, but must then give its `Origin`. It can also point its own
    name at this machine, but must then give that name as `Host`. So a host is an IP address,
    `localhost` or one of `names`, and an origin is that same host and port.
    """

    def __init__(self, app: ASGIApp, names: Iterable[str]) -> None:
        self._app, self._names = app, {"localhost", *map(_name_in, names)} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        fault = self._fault(Headers(scope=scope))
        await (RefusalError(403, fault).response() if fault else self._app)(scope, receive, send)

    def _fault(self, headers: Headers) -> str | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if (name := _name_in(host)) not in self._names and not _is_address(name):
            return (
                f"This server does not answer to the name '{quoted(name)}'. "
                "If that name is yours, give it to `cosa serve` with --allow-host."
            )
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return f"Only this server's own page may use it, and not one of {quoted(origin)}."
        return None


def _name_in(host: str) -> str:
    try:
        return urlsplit(host if "://" in host else f"//{host}").hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
