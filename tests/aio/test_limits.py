"""The limits on threads and descriptors: what is over them waits, and does not fail."""

import asyncio
import os

import pytest

import batchdev
from batchdev import aio
from tests.aio.support import OPENING, blocked_in, cancel, own_threads, run_script, start, until

MOST_THREADS = 128


def fifos(count):
    names = list(map(str, range(count)))
    for name in names:
        os.mkfifo(name)
    return names


def opening(name):
    batch = batchdev.Batch()
    batch.close(batch.open(name, os.O_RDONLY))
    return batch.run_async()


@pytest.mark.host
def test_calls_jobs_and_batches_share_one_limit(run, no_leaks):
    names = fifos(MOST_THREADS + 20)
    ways = aio.read_bytes, lambda name: aio.read_many([name]), opening

    async def main():
        before = len(own_threads())
        tasks = start(*(ways[int(name) % 3](name) for name in names))
        await until(lambda: blocked_in(*OPENING) >= MOST_THREADS)
        dropped, kept = start(aio.mkdir("dropped"), aio.mkdir("kept"))
        await asyncio.sleep(0.05)
        assert (len(own_threads()) - before, kept.done()) == (MOST_THREADS, False)
        await cancel(dropped)
        await asyncio.gather(*map(cancel, tasks[:30]))
        await kept
        await until(lambda: blocked_in(*OPENING) == len(names) - 30)
        for name in names[30:]:
            os.close(os.open(name, os.O_WRONLY))
        await asyncio.gather(*tasks[30:])

    run(main())
    assert not os.path.exists("dropped")


@pytest.mark.host
def test_another_loop_waits_for_the_same_threads():
    async def main():
        tasks = start(*map(aio.read_bytes, fifos(MOST_THREADS)))
        await until(lambda: blocked_in(*OPENING) == MOST_THREADS)
        [other] = start(asyncio.to_thread(asyncio.run, aio.mkdir("made")))
        await asyncio.sleep(0.05)
        assert not os.path.exists("made")
        await cancel(tasks.pop())
        await other
        await asyncio.gather(*map(cancel, tasks))

    asyncio.run(main())


@pytest.mark.host
def test_the_threads_that_jobs_start_count_and_leave_room_for_calls(fifo, no_leaks):
    async def main():
        before = len(own_threads())
        jobs = start(*(aio.read_many([fifo] * 2000, threads=50) for _ in range(6)))
        await until(lambda: blocked_in(*OPENING) >= 40)
        await asyncio.sleep(0.05)
        assert len(own_threads()) - before <= MOST_THREADS // 2 + len(jobs)
        await aio.mkdir("made")
        await asyncio.gather(*map(cancel, jobs))
        # They were all given back.
        reads = start(*map(aio.read_bytes, [fifo] * MOST_THREADS))
        await until(lambda: blocked_in(*OPENING) == MOST_THREADS)
        await asyncio.gather(*map(cancel, reads))

    asyncio.run(main())


FILL_THE_TABLE = """
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
def fill_table():
    held = []
    try:
        while True:
            held.append(os.dup(0))
    except OSError:
        return held
"""


@pytest.mark.host
def test_a_call_waits_for_our_last_descriptor_but_not_for_the_programs(fifo):
    run_script(f"""{FILL_THE_TABLE}
Path("file").write_bytes(b"x")
async def main():
    peer = os.open("fifo", os.O_RDWR)
    [holder] = start(aio.read_bytes("fifo"))
    await until(lambda: blocked_in("pipe_read"))
    fill_table()
    waiting = start(aio.read_bytes("file"), aio.read_many(["file"]), aio.listdir())
    await asyncio.sleep(0.05)
    assert not any(task.done() for task in waiting)
    await cancel(holder)
    assert await asyncio.gather(*waiting) == [b"x", [b"x"], os.listdir()]
    fill_table()
    failures = await asyncio.gather(*map(aio.read_bytes, ["file"] * 600), return_exceptions=True)
    assert {{failure.errno for failure in failures}} == {{24}}
asyncio.run(main())
""")


@pytest.mark.root
def test_an_open_that_finds_no_descriptor_is_tried_again(fuse):
    mock = fuse("--fail=open:24:3")
    (mock.backing / "file").write_bytes(b"x")
    assert asyncio.run(aio.read_bytes(mock.path / "file")) == b"x"


# Root is exempt from RLIMIT_NPROC. The user must be one that has no other process.
AS_A_USER = """
os.chdir(sys.argv[1])
batchdev.backend()
resource.setrlimit(resource.RLIMIT_NPROC, (64, 64))
os.setresuid(*[3000000 + os.getpid()] * 3)
def take_threads(left):
    held = []
    try:
        while True:
            held.append(threading.Event())
            thread = threading.Thread(target=held[-1].wait, daemon=True)
            thread.start()
    except RuntimeError:
        for event in held[:left]:
            event.set()
"""
MANY_READS = """
def peak():
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) << 10
async def main(count):
    names = [str(number % 100) for number in range(count)]
    jobs = start(*(aio.read_many(names[:10], threads=4) for _ in range(5)), aio.tree_size("."))
    assert await asyncio.gather(*map(aio.read_bytes, names)) == list(map(str.encode, names))
    await asyncio.gather(*jobs)
before = peak()
asyncio.run(main(int(sys.argv[2])), debug=False)
print(peak() - before)
"""
SHORTAGES = {
    "both limits": "resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))",
    "the program has nearly all": f"""{FILL_THE_TABLE}
list(map(os.close, fill_table()[:16]))
take_threads(left=3)
""",
}


@pytest.mark.root
@pytest.mark.parametrize("shortage", SHORTAGES)
def test_gathered_reads_of_a_slow_mount(fuse, shortage, monkeypatch):
    """AIO_READS=100000 makes it a long test."""
    count = int(os.environ.get("AIO_READS", "300"))
    monkeypatch.setattr("tests.python.support.PATIENCE_SECONDS", 60 + count / 100)
    mock = fuse("--delay=read:2000", "--threads=64")
    mock.backing.chmod(0o755)
    for name in map(str, range(100)):
        (mock.backing / name).write_text(name)
    grown = int(run_script(AS_A_USER + SHORTAGES[shortage] + MANY_READS, mock.path, count))
    print(f"{count:,} reads took {grown >> 20} MiB")
    assert grown < (64 << 20) + 4096 * count


@pytest.mark.root
def test_a_call_fails_if_the_program_has_every_thread():
    code = """
take_threads(left=0)
async def main():
    failures = await asyncio.gather(aio.stat("/"), aio.stat_many(["/"]), return_exceptions=True)
    assert list(map(type, failures)) == [RuntimeError] * 2
asyncio.run(main(), debug=False)
"""
    run_script(AS_A_USER + code, "/")
