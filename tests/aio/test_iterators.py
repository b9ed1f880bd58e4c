"""`async for` over aio.scan and aio.iter_read."""

import asyncio
import contextlib
import itertools
import queue
from pathlib import Path

import pytest

import batchdev
from batchdev import aio
from tests.aio.support import OPENING, blocked_in, cancel, own_threads, start, until


async def collect(items):
    return [item async for item in items]


@pytest.fixture
def files(monkeypatch):
    """More than one thread gives."""
    monkeypatch.setattr("batchdev._aio.jobs.MOST_ITEMS", 7)
    paths = [f"top/{number % 5}/{number}" for number in range(50)]
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(path))
    return paths


def test_they_give_what_their_namesakes_do(run, files, no_leaks):
    found = run(collect(aio.scan("top", types=["file"])))
    assert sorted(entry.path for entry in found) == sorted(files)
    assert run(collect(aio.iter_read(files))) == list(batchdev.iter_read(files))


def test_a_failure_comes_in_its_turn(files, no_leaks):
    async def main():
        given = []
        with pytest.raises(FileNotFoundError):
            async for path, _ in aio.iter_read([*files[:10], "missing", *files[10:]]):
                given.append(path)
        assert given == files[:10]
        with pytest.raises(FileNotFoundError):
            await collect(aio.scan("missing"))

    asyncio.run(main())
    with pytest.raises(ValueError, match="negative"):
        aio.scan("top", max_depth=-1)


def test_an_item_that_is_ready_does_not_wait_for_the_next(files, fifo, no_leaks):
    async def main():
        items = aio.iter_read([files[0], fifo])
        assert await anext(items) == (files[0], files[0].encode())
        await aio.write_bytes(fifo, b"late")
        assert await collect(items) == [(fifo, b"late")]

    asyncio.run(main())


@pytest.mark.parametrize("threads", [1, 2])
def test_cancelling_or_closing_stops_a_blocked_one(files, fifo, threads, no_leaks):
    async def main():
        [task] = start(collect(aio.iter_read([fifo], threads=threads)))
        await until(lambda: blocked_in(*OPENING))
        await cancel(task)
        async with contextlib.aclosing(aio.iter_read([*files[:3], fifo], threads=threads)) as items:
            await anext(items)
            await until(lambda: blocked_in(*OPENING))
        assert not blocked_in(*OPENING)

    asyncio.run(main())


@pytest.mark.host
def test_one_that_is_dropped_is_closed(run, files, no_leaks):
    async def main():
        before = own_threads()
        for items in lambda: aio.scan("top", threads=2), lambda: aio.iter_read(files, threads=2):
            async for _ in items():
                break
        await until(lambda: own_threads() <= before)

    run(main())


@pytest.mark.host
def test_a_paused_one_holds_no_thread_and_reads_only_so_far_ahead(no_leaks):
    Path("file").write_bytes(bytes(1 << 20))
    taken = queue.SimpleQueue()

    def paths():
        for number in itertools.count():
            taken.put(number)
            yield "file"

    async def main():
        before = own_threads()
        async with contextlib.aclosing(aio.iter_read(paths(), threads=1)) as items:
            await anext(items)
            await until(lambda: own_threads() <= before)
            assert taken.qsize() < 5000

    asyncio.run(main())
