"""What the tests of the Python package share."""

import contextlib
import os
import select
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

PATIENCE_SECONDS = 60
# Under -X dev, asyncio warns of each slow step, which on a busy machine may be any.
QUIET_ASYNCIO = "import logging; logging.getLogger('asyncio').setLevel(logging.ERROR)\n"


def open_descriptors():
    """Each open descriptor and what it names, but for the device and idle workers' eventfds."""
    found = set()
    for name in os.listdir("/proc/self/fd"):
        with contextlib.suppress(FileNotFoundError):
            found.add((name, os.readlink(f"/proc/self/fd/{name}")))
    return {entry for entry in found if entry[1] not in ("/dev/batch", "anon_inode:[eventfd]")}


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def is_readable(fd, timeout=0):
    return bool(select.select([fd], [], [], timeout)[0])


def is_in_pipe_read(thread_id):
    return "pipe_read" in Path(f"/proc/self/task/{thread_id}/wchan").read_text()


@contextlib.contextmanager
def once_blocked(action):
    """Call action on another thread, once the main thread is blocked in reading a pipe."""

    def wait_and_act():
        wait_until(lambda: is_in_pipe_read(os.getpid()))
        action()

    thread = threading.Thread(target=wait_and_act)
    thread.start()
    try:
        yield
    finally:
        thread.join()


def signal_main_thread(number):
    signal.pthread_kill(threading.main_thread().ident, number)


def add_signal(batch, number):
    """Add an op that sends a signal to this thread."""
    return batch.syscall("tgkill", os.getpid(), threading.get_native_id(), number)


def run_python(code, *args, wrapper=()):
    if "asyncio" in code:
        code = QUIET_ASYNCIO + code
    command = [*wrapper, sys.executable, "-X", "dev", "-c", code, *args]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
