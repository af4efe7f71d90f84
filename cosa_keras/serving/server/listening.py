"""The socket, and uvicorn on it."""

import errno
import ipaddress
import os
import socket
from collections.abc import Iterable

import uvicorn

from cosa_keras.errors import CosaError
from cosa_keras.inference.stages import Stages
from cosa_keras.serving.server.admission import Limits
from cosa_keras.serving.server.app import App
from cosa_keras.serving.server.servable import Servable

_MOST_CONNECTIONS = 1000  # Each may buffer a little, beside what `Limits` counts.


def listen(host: str, port: int) -> socket.socket:
    """Port 0 is any that is free."""
    try:
        # Of a name's addresses, IPv4 is the one that every machine has.
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        listener = socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError):
        raise CosaError(f"--host {host!r} is no address or name of this machine.") from None
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        advice = "" if error.errno == errno.EADDRNOTAVAIL else " Give another --port; 0 finds one."
        raise CosaError(f"Can't listen on {host}, port {port}: {cause}.{advice}") from None
    # asyncio does this only for its own sockets. Without it, an answer's body may wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Server(uvicorn.Server):
    """`serve_until_stopped` ends at Ctrl-C or SIGTERM, or once `should_exit` is set."""

    def __init__(
        self,
        stages: Stages,
        listener: socket.socket,
        names: Iterable[str] = (),
        limits: Limits | None = None,
    ) -> None:
        self._listener, self._servable = listener, Servable(stages)
        self._app = App(self._servable, limits or Limits(), names)
        host, port = listener.getsockname()[:2]
        address = ipaddress.ip_address(host)
        self.is_local = address.is_loopback
        if address.is_unspecified:
            host = "127.0.0.1" if address.version == 4 else "::1"
        self.url = f"http://{host}:{port}" if address.version == 4 else f"http://[{host}]:{port}"
        config = uvicorn.Config(
            self._app.asgi,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            workers=1,
            limit_concurrency=_MOST_CONNECTIONS,
            timeout_graceful_shutdown=5,
        )
        super().__init__(config)

    def serve_until_stopped(self) -> None:
        try:
            self.run([self._listener])
        finally:
            self._servable.close()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._app.stop()  # A full queue would take a minute to empty.
        await super().shutdown(sockets)
