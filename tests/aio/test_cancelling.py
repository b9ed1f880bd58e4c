"""What a cancel, or the interpreter's exit, does to a write and to a call on a stalled mount."""

import asyncio
import os
import random
from pathlib import Path

import pytest

import batchdev
from batchdev import aio
from tests.aio.support import cancel, own_threads, run_script, start, until
from tests.python.support import wait_until

WRITES = {
    "write_bytes": aio.write_bytes,
    "write_many": lambda path, data: aio.write_many([(path, data)]),
}
READS = {
    "read_bytes": ("read", aio.read_bytes),
    "stat": ("stat", aio.stat),
    "scandir": ("readdir", lambda path: aio.scandir(path.parent)),
    "read_many": ("read", lambda path: aio.read_many([path])),
    "tree_size": ("readdir", lambda path: aio.tree_size(path.parent)),
    "iter_read": ("read", lambda path: anext(aio.iter_read([path]))),
    "scan": ("readdir", lambda path: anext(aio.scan(path.parent))),
}


@pytest.fixture
def stalled(no_leaks, fuse, monkeypatch):
    """stalled(call) gives a mock in which every such call waits until `hold` is removed."""
    monkeypatch.setattr("batchdev._aio.calls.CANCEL_SECONDS", 0.02)

    def mount(call, *switches):
        Path("hold").touch()
        mock = fuse(f"--hold={call}:{os.path.abspath('hold')}", "--threads=4", *switches)
        (mock.backing / "file").write_bytes(b"old")
        return mock

    before = own_threads()
    yield mount
    # A cancelled read closes its file only when its call returns.
    Path("hold").unlink(missing_ok=True)
    wait_until(lambda: own_threads() <= before)


async def turns_while_idle():
    """How many turns the loop takes in 0.2 s."""
    loop, turns = asyncio.get_running_loop(), []
    run_once = loop._run_once
    loop._run_once = lambda: turns.append(run_once())
    await asyncio.sleep(0.2)
    del loop._run_once
    return len(turns)


@pytest.mark.host
@pytest.mark.parametrize("way", WRITES)
def test_the_end_of_the_loop_leaves_a_whole_file(run, way):
    data = bytes(64 << 20)

    async def main():
        tasks.extend(start(WRITES[way]("file", data)))
        while os.path.getsize("file") == 3:
            await asyncio.sleep(0)

    tasks = []
    Path("file").write_bytes(b"old")
    run(main())
    assert os.path.getsize("file") == len(data)


@pytest.mark.root
@pytest.mark.parametrize(
    ("call", "eintr"), [("open", 0), ("open", 1), ("write", 0), ("write", 1), ("close", 0)]
)
def test_a_write_that_is_cancelled_at_any_step_is_finished(stalled, call, eintr):
    """A server may answer the signal with EINTR."""
    mock = stalled(call, *[f"--fail={call}:4:1"] * eintr)
    data = bytes(range(256)) * 1000

    async def main():
        [task] = start(aio.write_bytes(mock.path / "file", data))
        await until(lambda: mock.calls(call))
        task.cancel()
        await asyncio.sleep(0.05)
        assert not task.done()
        os.unlink("hold")
        await cancel(task)

    asyncio.run(main())
    assert (mock.backing / "file").read_bytes() == data


@pytest.mark.root
@pytest.mark.parametrize("way", READS)
def test_a_read_of_a_stalled_mount_is_cancelled_at_once(stalled, way):
    call, read = READS[way]
    mock = stalled(call)

    async def main():
        before = len(os.listdir("/proc/self/task"))
        [task] = start(read(mock.path / "file"))
        await until(lambda: mock.calls(call))
        await cancel(task)
        assert await turns_while_idle() < 30
        os.unlink("hold")
        await until(lambda: len(os.listdir("/proc/self/task")) <= before)

    asyncio.run(main())


async def write_in_batch(path):
    batch = batchdev.Batch()
    fd = batch.open(path, os.O_WRONLY)
    batch.write(fd, b"new")
    batch.close(fd)
    await batch.run_async()


@pytest.mark.root
@pytest.mark.parametrize(
    ("call", "make"),
    [
        ("read", aio.read_bytes),
        ("write", lambda path: aio.write_bytes(path, b"new")),
        ("write", write_in_batch),
    ],
    ids=["read", "write", "batch"],
)
def test_the_loop_is_idle_under_a_cancel_scope(stalled, call, make):
    import anyio

    mock = stalled(call)

    async def in_scope(scope):
        with scope:
            await make(mock.path / "file")

    async def main():
        scope = anyio.CancelScope()
        [task] = start(in_scope(scope))
        await until(lambda: mock.calls(call))
        scope.cancel()
        turns = await turns_while_idle()
        os.unlink("hold")
        await task
        assert turns < 30 and scope.cancelled_caught

    asyncio.run(main())


BEGIN_WRITES = """
data = bytes(int(sys.argv[2]))
async def main():
    global tasks
    tasks = start(*(aio.write_bytes(f"{sys.argv[1]}/{n}", data) for n in range(int(sys.argv[3]))))
    await asyncio.sleep(0)
"""
ENDINGS = {
    "a loop that has stopped": "asyncio.new_event_loop().run_until_complete(main())",
    "a daemon thread's loop": """
loop = asyncio.new_event_loop()
threading.Thread(target=loop.run_forever, daemon=True).start()
asyncio.run_coroutine_threadsafe(main(), loop).result()
""",
}
QUIETLY = "import logging, warnings; logging.disable(); warnings.simplefilter('ignore')"


@pytest.mark.host
@pytest.mark.parametrize("ending", ENDINGS)
def test_exit_makes_every_write_that_was_not_cancelled(ending):
    run_script(QUIETLY + BEGIN_WRITES + ENDINGS[ending], ".", 100, 3000)
    assert list(map(os.path.getsize, os.listdir())) == [100] * 3000


@pytest.mark.root
def test_exit_waits_for_a_slow_write(fuse):
    mock = fuse("--delay=open:600000", "--delay=write:600000", "--threads=4")
    run_script(QUIETLY + BEGIN_WRITES + ENDINGS["a daemon thread's loop"], mock.path, 100, 3)
    assert [path.stat().st_size for path in mock.backing.iterdir()] == [100] * 3


@pytest.mark.host
def test_exit_ends_a_write_to_a_fifo_and_later_handlers_can_still_write():
    os.mkfifo("0")
    later = "asyncio.run(aio.write_bytes('last', b'x'))"
    code = f"""
import atexit
from batchdev._aio import calls
atexit.unregister(calls._finish_at_exit)
atexit.register(lambda: {later})
atexit.register(calls._finish_at_exit)
"""
    run_script(QUIETLY + code + BEGIN_WRITES + ENDINGS["a daemon thread's loop"], ".", 1, 1)
    assert Path("last").read_bytes() == b"x"


@pytest.mark.host
def test_random_cancels_leave_each_file_old_or_new(run, fifo, no_leaks):
    chance, data = random.Random(20), bytes(200000)

    async def client(name):
        for _ in range(20):
            Path(name).write_bytes(b"old")
            tasks = start(aio.write_bytes(name, data), aio.read_bytes(fifo), aio.scandir("."))
            await asyncio.sleep(chance.choice([0, chance.random() / 200]))
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            assert os.path.getsize(name) in (3, len(data))

    async def main():
        await asyncio.gather(*map(client, "abcdefgh"))

    run(main())
