"""Await a job or a map: it runs on a thread that is started for it, and cancelling stops it."""

import asyncio
import contextlib
import contextvars
import os
import signal
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from . import _exit, _native, _slices
from ._native import ffi

T = TypeVar("T")

# The GIL is held while a slice is converted, and the loop waits for it.
SLICE_ITEMS = 2048


class Job(Generic[T]):
    result: T

    def __init__(self, work: Callable[[], T]) -> None:
        self._work = work
        self._loop = asyncio.get_running_loop()
        self.ended: asyncio.Future[None] = self._loop.create_future()
        self.exception: BaseException | None = None
        self.is_abandoned = False
        self._is_stopped = ffi.new("int *")
        self._process = os.getpid()
        # While the lock is held, a thread that can be signalled can't end.
        self._lock = threading.Lock()
        self._target: tuple[int, int] | None = None

    def start(self) -> None:
        context = contextvars.copy_context()
        thread = threading.Thread(None, context.run, "batchdev-job", (self._run,), daemon=True)
        _exit.running.add(self)
        try:
            thread.start()
        except RuntimeError:
            _exit.running.discard(self)
            raise

    @property
    def is_inherited(self) -> bool:
        return self._process != os.getpid()

    def stop(self) -> None:
        self._is_stopped[0] = 1
        with self._lock:
            if self._target:
                signal.pthread_kill(*self._target)

    def _run(self) -> None:
        try:
            _slices.slice_items.set(SLICE_ITEMS)
            if number := _native.obey_flag(_slices.address_of(self._is_stopped)):
                self._target = threading.get_ident(), number
            self.result = self._work()
        except BaseException as exception:
            self.exception = exception
        finally:
            _native.obey_flag(0)
            with self._lock:
                self._target = None
            del self._work
            # The loop may have been closed.
            with contextlib.suppress(RuntimeError):
                if not self.is_abandoned:
                    self._loop.call_soon_threadsafe(self.ended.set_result, None)
            _exit.running.discard(self)


async def run(work: Callable[[], T]) -> T:
    """Return work(). If cancelled, the library abandons its calls, and this waits for the end."""
    job = Job(work)
    job.start()
    try:
        await asyncio.shield(job.ended)
    except asyncio.CancelledError:
        while not (job.ended.done() or job.is_inherited or job.is_abandoned):
            job.stop()
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([job.ended], timeout=_exit.SIGNAL_SECONDS)
        job.exception = None
        raise
    if job.exception is None:
        return job.result
    try:
        raise job.exception
    finally:
        job.exception = None
