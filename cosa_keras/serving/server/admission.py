"""How much the server takes in: what one request may bring, and what all together may hold."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass

from starlette.requests import Request

from cosa_keras.serving.server.refusals import RefusalError

MIB = 2**20


@dataclass(frozen=True)
class Limits:
    """The counts and the seconds are those of the settings that an export has for TF Serving."""

    body_bytes: int = 128 * MIB
    held_bytes: int = 256 * MIB
    request_rows: int = 32
    held_rows: int = 256
    upload_seconds: float = 120


class Admission:
    """Counts what requests hold until they are answered. Only the event loop uses it."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self._bytes, self._rows = limits, 0, 0

    @asynccontextmanager
    async def body_of(self, request: Request) -> AsyncIterator[bytearray]:
        """Bytes count as they come, so a stalled upload holds only what it has sent."""
        self._check_rows(1)
        declared = int(request.headers.get("content-length", 0))
        self._check_bytes(declared, declared)
        body, taken = bytearray(), 0
        try:
            try:
                async with asyncio.timeout(self._limits.upload_seconds):
                    async for chunk in request.stream():
                        self._check_bytes(taken + len(chunk), len(chunk))
                        self._bytes, taken = self._bytes + len(chunk), taken + len(chunk)
                        body += chunk
            except TimeoutError:
                seconds = self._limits.upload_seconds
                raise RefusalError(408, f"The body did not come within {seconds:g} s.") from None
            yield body
        finally:
            self._bytes -= taken
            body.clear()  # A traceback may outlive the request.

    @contextmanager
    def rows(self, count: int) -> Iterator[None]:
        self._check_rows(count)
        self._rows += count
        try:
            yield
        finally:
            self._rows -= count

    def _check_bytes(self, whole: int, more: int) -> None:
        if whole > (most := self._limits.body_bytes):
            raise RefusalError(413, f"The request is over the limit of {most / MIB:g} MiB.")
        if self._bytes + more > self._limits.held_bytes:
            raise _full()

    def _check_rows(self, more: int) -> None:
        if self._rows + more > self._limits.held_rows:
            raise _full()


def _full() -> RefusalError:
    return RefusalError(503, "The batch scheduling queue is full. Try again shortly.")
