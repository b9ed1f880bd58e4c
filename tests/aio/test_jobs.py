"""The awaitable forms of the jobs, and Batch.map_async."""

import asyncio
import inspect
import itertools
import os
import threading
from pathlib import Path

import pytest

import batchdev
from batchdev import aio
from tests.aio.support import OPENING, blocked_in, cancel, start, until


def test_results_and_failures_are_the_jobs(run, no_leaks):
    os.mkdir("top")
    os.symlink("a", "top/link")

    async def main():
        assert await aio.write_many([("top/a", b"one"), ("top/b", b"")]) == [3, 0]
        with batchdev.Report() as report:
            assert list(await aio.stat_many(["top/a"])) == [os.stat("top/a")]
        assert report.calls == 1
        assert await aio.read_many(["top/a", "top/b"], threads=2) == [b"one", b""]
        assert await aio.readlink_many(["top/link"]) == ["a"]
        assert await aio.tree_size("top") == batchdev.tree_size("top")
        with pytest.raises(FileNotFoundError, match="missing"):
            await aio.unlink_many(["missing", "top/a"])
        with pytest.raises(TypeError):
            await aio.read_many("top/b")
        assert not os.path.exists("top/a")
        await aio.rmtree("top")

    run(main())
    assert not os.listdir()


@pytest.mark.host
def test_changes_and_copies(run):
    async def main():
        await aio.mkdir_many(["top/inner"], parents=True)
        await aio.write_bytes("top/a", b"one")
        await aio.link_many([("top/a", "top/b")])
        await aio.rename_many([("top/b", "top/c")])
        await aio.symlink_many([("c", "top/d")])
        await aio.chmod_many([("top/a", 0o640)])
        await aio.utime_many([("top/a", (1, 2))])
        await aio.copy_many([("top/d", "top/inner/e")])
        assert await aio.copytree("top", "twin") == "twin"

    run(main())
    status = os.stat("twin/inner/e")
    assert (status.st_mode & 0o777, status.st_mtime, status.st_size) == (0o640, 2, 3)


@pytest.mark.host
def test_cancelling_stops_a_tree_that_is_being_copied():
    for number in range(200):
        os.makedirs(f"top/{number}")
        os.mkfifo(f"top/{number}/fifo")
    failures, cancelled = [], threading.Event()

    def onerror(error):
        failures.append(error)
        cancelled.wait()

    async def main():
        [task] = start(aio.copytree("top", "twin", onerror=onerror, threads=1))
        await until(lambda: failures)
        task.cancel()
        for _ in range(5):
            await asyncio.sleep(0)
        cancelled.set()
        await cancel(task)

    asyncio.run(main())
    assert len(failures) == 1


def test_every_job_on_files_has_an_awaitable_form():
    jobs = {name for name in batchdev.__all__ if name.endswith(("_many", "tree", "tree_size"))}
    for name in jobs - {"send_many"}:
        assert name in aio.__all__
        assert inspect.signature(getattr(aio, name)) == inspect.signature(getattr(batchdev, name))


@pytest.mark.parametrize("threads", [1, 2])
def test_cancelling_stops_a_blocked_job(fifo, threads, no_leaks):
    async def main():
        items = [("before", b""), (fifo, b"x"), ("after", b"")]
        [task] = start(aio.write_many(items, threads=threads))
        await until(lambda: blocked_in(*OPENING))
        await cancel(task)
        assert not blocked_in(*OPENING)

    asyncio.run(main())
    assert sorted(os.listdir()) == ["before", fifo]


@pytest.mark.host
def test_cancelling_stops_an_endless_job_and_no_other(run, fifo):
    async def main():
        paths = itertools.chain(["first"], itertools.repeat("missing"))
        endless, other = start(aio.unlink_many(paths), aio.read_many([fifo]))
        await until(lambda: not os.path.exists("first") and blocked_in(*OPENING))
        await cancel(endless)
        await aio.write_bytes(fifo, b"x")
        assert await other == [b"x"]

    Path("first").touch()
    run(main())


@pytest.mark.host
def test_cancelling_stops_a_tree_job():
    os.makedirs("top/a")
    Path("top/a/kept").touch()
    reached, cancelled = threading.Event(), threading.Event()

    class Top:
        def __fspath__(self):
            reached.set()
            cancelled.wait()
            return "top"

    async def main():
        [task] = start(aio.rmtree(Top(), ignore_errors=True))
        await until(reached.is_set)
        task.cancel()
        for _ in range(5):
            await asyncio.sleep(0)
        cancelled.set()
        await cancel(task)

    asyncio.run(main())
    assert os.path.exists("top/a/kept")


def test_map_async(fifo, no_leaks):
    Path("file").write_bytes(b"contents")
    batch = batchdev.Batch()
    fd = batch.open(batch.column(), os.O_RDONLY)
    data = batch.read(fd, 100)
    batch.close(fd)

    async def main():
        assert list(await batch.map_async(["file", "missing"], check=False)) == [0, 2]
        with pytest.raises(FileNotFoundError):
            await batch.map_async(["missing"])
        [task] = start(batch.map_async(["file", fifo, "file"]))
        await until(lambda: blocked_in("pipe_read"))
        await cancel(task)

    peer = os.open(fifo, os.O_RDWR)
    asyncio.run(main())
    os.close(peer)
    assert data.results()[0] == b"contents"
    assert isinstance(data.results()[2], batchdev.NotRunError)
