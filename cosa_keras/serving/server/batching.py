"""Joining what arrives together into batches, for a few threads."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

PATIENCE = 2.0  # The most seconds for which an item waits for others to join it.


class _Failure(NamedTuple):
    """What the work raised. An error that it returns is a result like any other."""

    error: Exception


class Batcher(Generic[Item, Result]):
    """`await batcher(item)` gives that item's result. Only one event loop may use it.

    Args:
        work: From a batch to a result for each of its items, in order.
        size: The most items in a batch.
        workers: Batches that run at once.
        after: The stage that feeds this one. While all of its workers are busy, no core is gained
            by starting a small batch, so one waits to fill. Otherwise nothing ever waits.
    """

    def __init__(
        self,
        work: Callable[[list[Item]], Iterable[Result]],
        size: int,
        workers: int = 1,
        after: "Batcher[Any, Any] | None" = None,
    ) -> None:
        self._work, self._size, self._idle, self._after = work, size, workers, after
        self._pool = ThreadPoolExecutor(workers)
        self._waiting: dict[asyncio.Future[Result], Item] = {}
        self._next: Batcher[Any, Any] | None = None
        self._overdue = False
        if after:
            after._next = self

    async def __call__(self, item: Item) -> Result:
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Result] = loop.create_future()
        self._waiting[future] = item
        loop.call_soon(self._start)  # Not now, so that a request's other rows join it.
        timer = loop.call_later(PATIENCE, self._hurry, future)
        try:
            return await future
        finally:
            timer.cancel()
            self._waiting.pop(future, None)  # It is still there if its request was given up.

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _hurry(self, future: asyncio.Future[Result]) -> None:
        self._overdue |= future in self._waiting
        self._start()

    def _start(self) -> None:
        while self._idle and self._waiting:
            more_is_coming = self._after is not None and not self._after._idle
            if more_is_coming and len(self._waiting) < self._size and not self._overdue:
                return
            futures = list(islice(self._waiting, self._size))
            items = [self._waiting.pop(future) for future in futures]
            self._idle, self._overdue = self._idle - 1, False
            running = asyncio.get_running_loop().run_in_executor(self._pool, self._outcomes, items)
            running.add_done_callback(partial(self._finish, futures))

    def _outcomes(self, items: list[Item]) -> list[Result | _Failure]:
        """A batch that fails is run again item by item, so that only the cause fails."""
        try:
            return [result for _, result in zip(items, self._work(items), strict=True)]
        except Exception as error:
            if len(items) == 1:
                return [_Failure(error)]
        return [outcome for item in items for outcome in self._outcomes([item])]

    def _finish(
        self,
        futures: list[asyncio.Future[Result]],
        running: asyncio.Future[list[Result | _Failure]],
    ) -> None:
        for future, outcome in zip(futures, running.result(), strict=True):
            if future.cancelled():
                continue
            if isinstance(outcome, _Failure):
                future.set_exception(outcome.error)
            else:
                future.set_result(outcome)
        self._idle += 1
        self._start()
        if self._next:
            asyncio.get_running_loop().call_soon(self._next._start)
