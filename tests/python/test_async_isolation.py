"""run_async() in a program that closes every descriptor, or forks, behind its workers' backs."""

from tests.python.support import run_python

PRELUDE = """
import asyncio, atexit, os, tempfile, threading, warnings

def is_untouched(fd):
    return os.lseek(fd, 0, os.SEEK_CUR) == 0 and os.pread(fd, 99, 0) == b"the program's own"

# Before the import, so that it runs after the package has stopped its threads.
files = []
atexit.register(lambda: print(all(map(is_untouched, files))))
import batchdev

def own_file():
    fd, path = tempfile.mkstemp()
    os.unlink(path)
    os.pwrite(fd, b"the program's own", 0)
    return fd

async def check_getpid():
    batch = batchdev.Batch()
    pid = batch.syscall("getpid")
    await batch.run_async()
    assert pid.result() == os.getpid()
"""

CLOSES_WHILE_IDLE = """
asyncio.run(check_getpid())
os.closerange(3, 1024)
files += [own_file() for _ in range(300)]
asyncio.run(check_getpid())
"""

CLOSES_UNDER_A_BATCH = """
async def main():
    never, feed = os.pipe()
    batch = batchdev.Batch()
    data = batch.read(never, 1)
    task = asyncio.create_task(batch.run_async())
    await asyncio.sleep(0)
    os.closerange(feed + 1, 1024)
    files.extend(own_file() for _ in range(300))
    os.write(feed, b"x")
    await task
    assert data.result() == b"x"
    await check_getpid()

asyncio.run(main())
"""

FORKS_WHILE_LOCKED = """
warnings.simplefilter("ignore", DeprecationWarning)
loop = asyncio.new_event_loop()
loop.run_until_complete(check_getpid())
holder = threading.Thread(target=batchdev._aio.calls._schedulers[loop]._lock.acquire)
holder.start()
holder.join()
if not os.fork():
    asyncio.run(check_getpid())
    loop.close()
else:
    os._exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""


def check(code):
    done = run_python(PRELUDE + code)
    assert (done.returncode, done.stdout, done.stderr) == (0, "True\n", "")


def test_a_later_batch_leaves_reused_numbers_alone(backend):
    check(CLOSES_WHILE_IDLE)


def test_a_batch_in_flight_ends_and_leaves_reused_numbers_alone(backend):
    check(CLOSES_UNDER_A_BATCH)


def test_a_child_does_not_wait_for_a_lock_that_another_thread_held(backend):
    check(FORKS_WHILE_LOCKED)
