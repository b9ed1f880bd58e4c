"""What the tests of batchdev.aio share."""

import asyncio
import contextlib
import os
import time
from pathlib import Path

from tests.python.support import PATIENCE_SECONDS, run_python

OPENING = ("wait_for_partner", "fifo_open")
PRELUDE = """
import asyncio, ctypes, os, resource, sys, threading, batchdev
from pathlib import Path
from batchdev import aio
sys.path.insert(0, sys.argv.pop(1))
from tests.aio.support import *
"""


def run_script(code, *args):
    """Run it in a process of its own, with these helpers, and return what it printed."""
    result = run_python(PRELUDE + code, Path(__file__).parents[2], *map(str, args))
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def own_threads():
    return set(os.listdir("/proc/self/task"))


def blocked_in(*functions):
    """How many threads are asleep in one of these functions of the kernel."""
    count = 0
    for thread in own_threads():
        with contextlib.suppress(OSError):
            place = Path(f"/proc/self/task/{thread}/wchan").read_text()
            count += any(function in place for function in functions)
    return count


async def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        await asyncio.sleep(0.002)


async def cancel(task):
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()


def start(*coroutines):
    return [asyncio.ensure_future(coroutine) for coroutine in coroutines]
