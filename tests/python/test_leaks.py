"""A jump over the release of what the batch made gives a ResourceWarning."""

import asyncio
import ctypes
import mmap
import os
import signal
import warnings

import pytest

from batchdev import END
from tests.python.support import add_signal

pytestmark = [pytest.mark.usefixtures("no_leaks"), pytest.mark.filterwarnings("error")]


def run_async(batch):
    async def main():
        await batch.run_async()

    asyncio.run(main())


@pytest.fixture(params=["run", "run_async"])
def run(request, batch):
    return batch.run if request.param == "run" else lambda: run_async(batch)


def test_a_jump_over_a_close(batch, run, sample):
    fd = batch.open(sample, os.O_RDONLY)
    batch.jump(batch.read(fd, 1), positive=END)
    batch.close(fd)
    for _ in range(2):
        with pytest.warns(ResourceWarning, match="descriptor from <Op 0: open>.*<Op 2") as caught:
            run()
        assert [warning.filename for warning in caught] == [__file__]
        assert os.read(fd.result(), 2) == b"12"
        os.close(fd.result())
    with pytest.raises(ValueError, match="backend"):
        batch.run(backend="fast")


def test_a_jump_over_a_munmap(batch, run):
    mapping = batch.mmap(-1, 4096, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    batch.goto(END)
    batch.munmap(mapping)
    with pytest.warns(ResourceWarning, match="unclosed mapping"):
        run()
    assert ctypes.CDLL(None).munmap(ctypes.c_void_p(mapping.result()), 4096) == 0


def test_a_close_that_is_added_after_a_run(batch, run):
    batch.jump(batch.add(1, 0), zero=END)
    run()
    fd = batch.syscall("dup", 2)
    batch.goto(END)
    batch.syscall("close", fd)
    with pytest.warns(ResourceWarning, match="dup"):
        run()
    os.close(fd.result())


@pytest.mark.parametrize("branch", [0, 1])
def test_what_is_no_leak(batch, run, sample, pipe, branch):
    other, end = batch.label(), batch.label()
    missing = batch.open(sample / "missing", os.O_RDONLY)
    batch.may_fail(missing)
    kept, callers = batch.open(sample, os.O_RDONLY), batch.add(pipe[0], 0)
    fd = batch.open(sample, os.O_RDONLY)
    batch.jump(batch.add(branch, 0), zero=other)
    batch.close(fd)
    batch.goto(END)
    batch.place(other)
    batch.close(fd)
    batch.goto(end)
    batch.close(missing)
    batch.close(callers)
    batch.close(batch.open(sample, os.O_RDONLY))
    batch.place(end)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        run()
    os.close(kept.result())
    assert caught == []


def test_a_map_warns_once_for_all_its_rows(batch, sample):
    second = batch.label()
    fd = batch.open(batch.column(), os.O_RDONLY)
    batch.jump(batch.add(batch.column(), 0), zero=second, positive=END)
    batch.close(fd)
    batch.goto(END)
    batch.place(second)
    batch.close(fd)
    paths = [sample / "missing", *[sample] * 4]
    batch.map(paths, [1, 0, -1, 0, -1], check=False)
    with pytest.warns(ResourceWarning, match=r"in 2 row\(s\), from row 3") as caught:
        batch.map(paths, [1, 0, -1, 1, 1], check=False)
    assert len(caught) == 1
    for number in fd.results()[3:]:
        os.close(number)


def leak_then_go_on(batch, path):
    fd, past = batch.open(path, os.O_RDONLY), batch.label()
    batch.goto(past)
    batch.close(fd)
    batch.place(past)
    return fd


def test_a_run_that_is_interrupted_after_the_jump(batch, sample, on_signal):
    fd = leak_then_go_on(batch, sample)
    add_signal(batch, signal.SIGINT)
    batch.syscall("getpid")
    with pytest.warns(ResourceWarning), pytest.raises(KeyboardInterrupt):
        batch.run()
    os.close(fd.result())


def test_a_run_that_is_cancelled_after_the_jump(batch, sample, pipe):
    started = os.pipe()
    fd = leak_then_go_on(batch, sample)
    batch.write(started[1], b"x")
    batch.read(pipe[0], 1)

    async def main():
        task = asyncio.create_task(batch.run_async())
        await asyncio.to_thread(os.read, started[0], 1)
        task.cancel()
        await task

    with pytest.warns(ResourceWarning), pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    for number in (fd.result(), *started):
        os.close(number)
