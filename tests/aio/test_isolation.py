"""Calls that block, cancelling, and what goes on around a loop: threads, fork and exit."""

import asyncio
import gc
import os
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from batchdev import aio
from tests.aio.support import OPENING, blocked_in, cancel, run_script, start, until
from tests.python.support import wait_until


def test_a_blocked_call_holds_up_no_other(run, fifo, no_leaks):
    Path("file").write_bytes(b"contents")

    async def main():
        *before, blocked, read, made = start(
            *(aio.mkdir("a"), aio.read_bytes("file"), aio.read_bytes("missing")),
            *(aio.read_bytes(fifo), aio.read_bytes("file"), aio.mkdir("b")),
        )
        *found, missing = await asyncio.gather(*before, return_exceptions=True)
        assert found == [None, b"contents"] and isinstance(missing, FileNotFoundError)
        assert (await read, await made, blocked.done()) == (b"contents", None, False)
        await aio.write_bytes(fifo, b"at last")
        assert await blocked == b"at last"

    run(main())


@pytest.mark.host
def test_cancelling_some_of_many_blocked_calls_touches_no_other(run, no_leaks):
    names = list(map(str, range(60)))
    for name in names:
        os.mkfifo(name)

    async def main():
        tasks = start(*map(aio.read_bytes, names))
        await until(lambda: blocked_in(*OPENING) == len(names))
        await asyncio.gather(*map(cancel, tasks[::2]))
        await until(lambda: blocked_in(*OPENING) == len(names) // 2)
        await asyncio.gather(*(aio.write_bytes(name, name.encode()) for name in names[1::2]))
        assert await asyncio.gather(*tasks[1::2]) == [name.encode() for name in names[1::2]]

    run(main())


@pytest.mark.parametrize("place", ["open", "pipe_read", "pipe_write"])
def test_cancelling_ends_a_blocked_call(fifo, place, no_leaks):
    data = bytearray(200000)

    async def main():
        call = aio.write_bytes(fifo, data) if place == "pipe_write" else aio.read_bytes(fifo)
        task, other = start(call, aio.mkdir("made"))
        await until(lambda: blocked_in(*OPENING if place == "open" else [place]))
        task.cancel()
        await asyncio.sleep(0)
        await cancel(task)
        data.clear()
        await other

    peers = [] if place == "open" else [os.open(fifo, os.O_RDWR)]
    asyncio.run(main())
    list(map(os.close, peers))
    assert os.path.isdir("made")


@pytest.mark.host
def test_cancelling_ends_an_endless_read(no_leaks):
    async def main():
        [task] = start(aio.read_bytes("/dev/urandom"))
        await until(lambda: Path("/dev/urandom") in map(Path.resolve, descriptors.iterdir()))
        await cancel(task)

    descriptors = Path("/proc/self/fd")
    asyncio.run(main())


@pytest.mark.host
@pytest.mark.parametrize("turns", range(1, 5))
def test_a_cancelled_call_is_not_made_afterwards(run, fifo, turns, no_leaks):
    async def main():
        blocked, doomed, kept = start(aio.read_bytes(fifo), aio.mkdir("doomed"), aio.mkdir("kept"))
        for _ in range(turns):
            await asyncio.sleep(0)
        doomed.cancel()
        await asyncio.wait([doomed])
        was_made = os.path.exists("doomed")
        await kept
        await cancel(blocked)
        assert os.path.exists("doomed") == was_made
        assert turns > 1 or not was_made

    run(main())


@pytest.mark.host
def test_loops_in_several_threads(run):
    async def main(name):
        for number in range(20):
            paths = [f"{name}-{task}" for task in range(20)]
            contents = [f"{path}-{number}".encode() for path in paths]
            await asyncio.gather(*map(aio.write_bytes, paths, contents))
            assert await asyncio.gather(*map(aio.read_bytes, paths)) == contents

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: run(main(name)), "abcd"))


@pytest.mark.host
def test_a_loop_is_not_kept():
    async def main():
        await asyncio.gather(aio.stat("."), aio.listdir("."), aio.stat_many(["."]))
        return weakref.ref(asyncio.get_running_loop())

    loop = asyncio.run(main())
    wait_until(lambda: gc.collect() >= 0 and loop() is None)


SCRIPTS = {
    "a filter refuses membarrier": """
import struct
number = getattr(batchdev._native.lib, "__NR_membarrier")
# Load the call's number, and answer that one with EPERM.
rules = [(0x20, 0, 0, 0), (0x15, 0, 1, number), (6, 0, 0, 0x50001), (6, 0, 0, 0x7FFF0000)]
program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
async def main():
    names = list(map(str, range(50)))
    blocked, *others = start(aio.read_bytes("fifo"), *map(aio.mkdir, names))
    await asyncio.sleep(0)
    await asyncio.sleep(0)
    prctl = ctypes.CDLL(None).prctl
    assert prctl(38, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
    assert prctl(22, 2, struct.pack("HP", len(rules), ctypes.addressof(program)), 0, 0) == 0
    await asyncio.gather(*others)
    await cancel(blocked)
    assert all(map(os.path.isdir, names))
    list(map(os.rmdir, names))
# The filter comes during the first batch, and before the second.
asyncio.run(main())
asyncio.run(main())
""",
    "fork": """
async def main():
    blocked, job = start(aio.read_bytes("fifo"), aio.read_many(["other"]))
    await until(lambda: blocked_in(*OPENING) == 2)
    [gathered] = start(aio.mkdir("once"))
    await asyncio.sleep(0)
    if not (child := os.fork()):
        thread = threading.Thread(target=lambda: asyncio.run(aio.write_bytes("child", b"x")))
        thread.start()
        thread.join()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
    await gathered
    await aio.write_bytes("fifo", await aio.read_bytes("child"))
    assert await blocked == b"x"
    await cancel(job)
import warnings; warnings.filterwarnings("ignore", ".*fork")
os.mkfifo("other")
asyncio.run(main())
""",
    "memory runs out": """
import resource
async def main():
    with open("sparse", "wb") as file:
        file.truncate(1 << 40)
    resource.setrlimit(resource.RLIMIT_AS, (1 << 36, 1 << 36))
    calls = aio.read_bytes("sparse"), aio.mkdir("made")
    failure, made = await asyncio.gather(*calls, return_exceptions=True)
    assert isinstance(failure, MemoryError) and made is None
asyncio.run(main())
""",
    "exit with calls in flight": """
async def main():
    tasks = start(aio.read_bytes("fifo"), aio.read_many(["fifo"]))
    await until(lambda: blocked_in(*OPENING) == 2)
    ready.set()
    await asyncio.gather(*tasks)
ready = threading.Event()
threading.Thread(target=asyncio.run, args=[main()], daemon=True).start()
ready.wait()
""",
    "gevent has made greenlets of threads": """
from gevent import monkey
monkey.patch_all()
async def main():
    tasks = start(aio.read_bytes("fifo"), aio.read_many(["fifo"]))
    await until(lambda: blocked_in(*OPENING) == 2)
    await asyncio.gather(*map(cancel, tasks))
    await until(lambda: not blocked_in(*OPENING))
    assert [entry.name async for entry in aio.scan(".")] == ["fifo"]
asyncio.run(main())
""",
    "a process that a job starts can be signalled": """
import subprocess
def paths():
    assert int(subprocess.check_output(["grep", "SigBlk", "/proc/self/status"]).split()[1], 16) == 0
    yield "."
asyncio.run(aio.stat_many(paths()))
""",
    "closerange between loops": """
asyncio.run(aio.write_bytes("file", b"one"))
os.closerange(3, 1024)
mine = [os.open("mine", os.O_RDWR | os.O_CREAT) for _ in range(20)]
assert asyncio.run(aio.read_bytes("file")) == b"one"
assert asyncio.run(aio.read_many(["file"])) == [b"one"]
assert all(os.fstat(fd).st_size == 0 for fd in mine)
""",
    "closerange under a blocked read": """
async def main():
    peer = os.open("fifo", os.O_RDWR)
    [task] = start(aio.read_bytes("fifo"))
    await until(lambda: blocked_in("pipe_read"))
    os.closerange(peer + 1, 1024)
    Path("mine").write_bytes(b"secret")
    mine = [os.open("mine", os.O_RDONLY) for _ in range(5)]
    os.write(peer, b"x")
    [failure] = await asyncio.gather(task, return_exceptions=True)
    assert isinstance(failure, OSError) and failure.errno == 9, failure
    assert all(os.read(fd, 10) == b"secret" for fd in mine)
asyncio.run(main())
""",
    "the loop's thread takes on a restriction": """
async def restricted():
    status = (await aio.read_bytes("/proc/thread-self/status"), *await aio.read_many(
        ["/proc/thread-self/status"]))
    batch = batchdev.Batch()
    flag = batch.syscall("prctl", 39, 0, 0, 0, 0)
    await batch.run_async()
    return [*(b"NoNewPrivs:\\t1" in text for text in status), bool(flag.result())]
async def main():
    before = await restricted()
    assert before == [b"NoNewPrivs:\\t1" in Path("/proc/self/status").read_bytes()] * 3
    assert ctypes.CDLL(None).prctl(38, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
    assert await restricted() == [True] * 3
asyncio.run(main())
""",
    "the loop's thread has a directory of its own": """
async def main():
    await aio.mkdir("own")
    assert ctypes.CDLL(None).unshare(0x200) == 0
    os.chdir("own")
    await aio.mkdir("a")
    await aio.write_many([("b", b"")])
thread = threading.Thread(target=asyncio.run, args=[main()])
thread.start()
thread.join()
assert sorted(os.listdir("own")) == ["a", "b"]
""",
}


@pytest.mark.host
@pytest.mark.parametrize("name", SCRIPTS)
def test_in_a_process_of_its_own(fifo, name):
    run_script(SCRIPTS[name])
