"""Batch.run_async()."""

import asyncio
import gc
import os

import pytest

import batchdev
from tests.aio.support import own_threads
from tests.python.support import is_in_pipe_read, open_descriptors, run_python, wait_until

pytestmark = pytest.mark.usefixtures("no_leaks")

ENDS_WHILE_BLOCKED = """
import asyncio, os, sys, threading, batchdev
never, started = os.pipe(), os.pipe()
batch = batchdev.Batch()
batch.write(started[1], b"x")
batch.read(never[0], 1 << 20)
batch.cleanup(batch.write(1, b"cleaned up"))
threading.Thread(target=asyncio.run, args=[batch.run_async()], daemon=True).start()
os.read(started[0], 1)
"""


def blocked_workers():
    count = 0
    for thread_id in os.listdir("/proc/self/task"):
        try:
            count += is_in_pipe_read(thread_id)
        except (FileNotFoundError, ProcessLookupError):
            continue
    return count


async def until_blocked(count=1):
    while blocked_workers() < count:
        await asyncio.sleep(0.005)


def holding(path, fd):
    """A batch that blocks in reading fd while it has path open, and that read."""
    batch = batchdev.Batch()
    held = batch.open(path, os.O_RDONLY)
    data = batch.read(fd, 1)
    batch.close(held)
    return batch, data


def test_results_failures_and_reports(batch, sample, backend):
    status = batch.stat(sample)

    async def main():
        for _ in range(2):
            with batchdev.Report() as report:
                await batch.run_async()
            assert (status.result(), report.calls, report.backend) == (sample.stat(), 1, backend)
        sample.unlink()
        await batch.run_async(check=False)
        with pytest.raises(FileNotFoundError):
            await batch.run_async()
        await batchdev.Batch().run_async()
        batch.goto(batch.label())
        with pytest.raises(ValueError, match="never placed"):
            await batch.run_async()

    asyncio.run(main())


def test_blocked_batches_stall_neither_the_loop_nor_other_batches(batch, sample, pipe):
    blocked = [holding(sample, pipe[0]) for _ in range(18)]
    batch.write(pipe[1], b"x" * len(blocked))

    async def main():
        tasks = [asyncio.create_task(each.run_async()) for each, _ in blocked]
        await until_blocked(len(blocked))
        with pytest.raises(RuntimeError, match="running"):
            await blocked[0][0].run_async()
        await batch.run_async()
        await asyncio.gather(*tasks)

    asyncio.run(main())
    assert {data.result() for _, data in blocked} == {b"x"}


@pytest.mark.host
def test_thousands_at_once_leave_no_thread(backend):
    before = own_threads()
    batches = [batchdev.Batch() for _ in range(3000)]
    sums = [batch.add(number, 1) for number, batch in enumerate(batches)]

    async def main():
        await asyncio.gather(*(batch.run_async() for batch in batches))

    asyncio.run(main())
    assert [op.result() for op in sums] == list(range(1, 3001))
    wait_until(lambda: own_threads() <= before)


def test_cancelling_cleans_up_before_the_task_ends(backend, sample, pipe):
    batch, data = holding(sample, pipe[0])
    before = open_descriptors()

    async def main():
        task = asyncio.create_task(batch.run_async())
        await until_blocked()
        for _ in range(3):
            task.cancel()
            await asyncio.sleep(0)
        with pytest.raises(asyncio.CancelledError):
            await task
        assert str(sample) not in dict(open_descriptors() - before).values()
        assert not data.ran
        os.write(pipe[1], b"x")
        await batch.run_async()

    asyncio.run(main())
    assert data.result() == b"x"


def test_a_loop_that_is_closed_under_a_batch(backend, sample, pipe):
    batch, data = holding(sample, pipe[0])
    before = own_threads()
    loop = asyncio.new_event_loop()
    loop.set_exception_handler(lambda *_: None)
    task = loop.create_task(batch.run_async())
    loop.run_until_complete(until_blocked())
    loop.close()
    del batch
    task.get_coro().close()
    del task
    gc.collect(1)
    wait_until(lambda: own_threads() <= before)
    assert not data.ran


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_has_its_own_workers(backend, sample, pipe):
    batch, data = holding(sample, pipe[0])
    mine = batchdev.Batch()
    pid = mine.syscall("getpid")

    def in_child():
        asyncio.run(mine.run_async())
        return pid.result() == os.getpid() and not data.ran

    async def main():
        task = asyncio.create_task(batch.run_async())
        await mine.run_async()
        await until_blocked()
        child, passed = os.fork(), False
        if not child:
            try:
                passed = in_child()
            finally:
                os._exit(not passed)
        assert os.waitpid(child, 0) == (child, 0)
        os.write(pipe[1], b"x")
        await task

    asyncio.run(main())
    assert (data.result(), pid.result()) == (b"x", os.getpid())


@pytest.mark.host
def test_exit_abandons_a_blocked_batch(backend):
    done = run_python(ENDS_WHILE_BLOCKED)
    assert (done.returncode, done.stdout, done.stderr) == (0, "cleaned up", "")
