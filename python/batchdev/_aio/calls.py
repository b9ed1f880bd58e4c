"""Await a call or cancel it, and see to the calls that are left at a fork or at exit."""

import asyncio
import atexit
import contextlib
import os
import sys
import threading
import time
from typing import Any
from weakref import WeakKeyDictionary

from .scheduler import CHECK_SECONDS, LONGEST_PAUSE, Scheduler
from .worker import Call, Request

# A cancelled read gets this long to close its file before its task ends.
CANCEL_SECONDS = 0.02
# At exit a call gets the first to end by itself, and reads the second to end at all.
GRACE_SECONDS = 0.05
EXIT_SECONDS = 1

_schedulers: WeakKeyDictionary[asyncio.AbstractEventLoop, Scheduler] = WeakKeyDictionary()
_exiting_thread: int | None = None


def submit(request: Request, changes: bool, owner: object = None) -> tuple[Scheduler, Call]:
    """Queue a call on the running loop. The owner is kept for as long as a thread needs it."""
    if changes and _exiting_thread and _exiting_thread != threading.get_ident():
        raise RuntimeError("can't change files from this thread while the interpreter exits")
    loop = asyncio.get_running_loop()
    scheduler = _schedulers.get(loop)
    if scheduler is None:
        scheduler = _schedulers[loop] = Scheduler()
    call = Call(request, loop.create_future(), changes, owner)
    scheduler.add(call)
    return scheduler, call


async def make(request: Request, changes: bool = False, owner: object = None) -> Any:
    """Return the call's result. If it `changes` anything, a cancel waits until it has ended."""
    scheduler, call = submit(request, changes, owner)
    del owner
    try:
        return await call.future  # type: ignore[misc]
    except asyncio.CancelledError:
        if scheduler.cancel(call):
            await _wait_for_end(call)
        raise
    except GeneratorExit:
        if callable(request):
            scheduler.cancel(call)
        raise
    finally:
        # An exception's traceback leads here, and the call's future to the exception.
        del call


async def _wait_for_end(call: Call) -> None:
    ended = call.ended = asyncio.get_running_loop().create_future()
    deadline = time.monotonic() + CANCEL_SECONDS
    # Unless it is shielded, anyio cancels a task again at every turn, and the loop never sleeps.
    anyio = sys.modules.get("anyio")
    with anyio.CancelScope(shield=True) if anyio else contextlib.nullcontext():
        # A second cancel neither ends the wait nor lengthens it.
        while not ended.done() and (call.changes or time.monotonic() < deadline):
            with contextlib.suppress(asyncio.CancelledError):
                left = None if call.changes else deadline - time.monotonic()
                await asyncio.wait([ended], timeout=left)
    call.ended = None


def _finish_at_exit() -> None:
    """No loop need be running. A change is waited for however long it takes."""
    global _exiting_thread  # noqa: PLW0603
    _exiting_thread = threading.get_ident()
    began, schedulers = time.monotonic(), list(_schedulers.values())
    while left := [call for each in schedulers for call in each.step_at_exit(GRACE_SECONDS)]:
        waited = time.monotonic() - began
        if waited > EXIT_SECONDS and not any(call.changes for call in left):
            return
        time.sleep(min(CHECK_SECONDS + waited / 20, LONGEST_PAUSE))


def _disown_in_child() -> None:
    for scheduler in list(_schedulers.values()):
        scheduler.is_inherited = True
    _schedulers.clear()


atexit.register(_finish_at_exit)
os.register_at_fork(after_in_child=_disown_in_child)
