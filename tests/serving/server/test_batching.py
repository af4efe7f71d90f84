"""Which items are worked on together."""

import asyncio
import threading

from cosa_keras.serving.server import batching
from cosa_keras.serving.server.batching import Batcher

from servers import SECONDS


def noting(batches, function=lambda x: -x):
    def work(items):
        batches.append(items)
        return list(map(function, items))

    return work


def gathered(ask, items):
    async def main():
        everything = asyncio.gather(*map(ask, items), return_exceptions=True)
        return await asyncio.wait_for(everything, SECONDS)

    return asyncio.run(main())


def test_items_that_arrive_together_share_batches():
    assert gathered(Batcher(noting(batches := []), 3), range(7)) == [0, -1, -2, -3, -4, -5, -6]
    assert batches == [[0, 1, 2], [3, 4, 5], [6]]


def test_every_worker_is_used():
    together = threading.Barrier(3, timeout=SECONDS)
    batcher = Batcher(lambda _: [together.wait()], 1, workers=3)
    assert sorted(gathered(batcher, "abc")) == [0, 1, 2]


def test_an_item_that_fails_its_batch_fails_alone():
    one, failed, half = gathered(Batcher(noting([], lambda x: 1 / x), 3), [1, 0, 2])
    assert (one, type(failed), half) == (1, ZeroDivisionError, 0.5)


def test_an_error_that_is_returned_is_not_raised():
    async def ask(item):
        return [await Batcher(list, 1)(item)]

    assert gathered(ask, [error := ValueError()]) == [[error]]


def test_a_batch_fills_while_the_stage_before_is_busy_and_no_longer(monkeypatch):
    monkeypatch.setattr(batching, "PATIENCE", 10 * SECONDS)
    first = Batcher(list, 1)
    second = Batcher(noting(batches := []), 4, after=first)

    async def both(item):
        return await second(item) if await first(item) < 6 else None

    assert gathered(both, range(8)) == [0, -1, -2, -3, -4, -5, None, None]
    assert batches == [[0, 1, 2, 3], [4, 5]]


def test_no_item_waits_for_long_behind_a_slow_stage(monkeypatch):
    monkeypatch.setattr(batching, "PATIENCE", 0.01)
    searched = threading.Event()
    first = Batcher(lambda items: [items == ["quick"] or searched.wait(SECONDS)], 1)
    second = Batcher(lambda items: [searched.set() or x for x in items], 4, after=first)

    async def both(item):
        return await second(await first(item))

    assert gathered(both, ["quick", "slow"]) == [True, True]


def test_an_item_that_is_given_up_is_never_worked_on():
    gate, batches = threading.Event(), []
    batcher = Batcher(noting(batches, lambda _: gate.wait(SECONDS)), 1)

    async def ask(item):
        try:
            return await asyncio.wait_for(batcher(item), 0.01 if item == "gone" else None)
        finally:
            gate.set()

    gathered(ask, ["first", "gone", "last"])
    assert batches == [["first"], ["last"]]
