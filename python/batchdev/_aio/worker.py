"""An awaited call, and the thread that makes a batch of them (glue/aio_thread.c)."""

import asyncio
import errno
import os
import time
from collections.abc import Callable
from typing import Any

from .. import _native
from .._core import library, reports
from .._core.inputs import address_of
from .._native import ffi, lib

# glue/aio_convert.c names the fields.
FileRequest = tuple[int, str | bytes, bytes, int, int, object, bytes | int]
# A job is a function, and has its thread to itself.
Request = FileRequest | Callable[[], None]

_OPENING = lib.BDPY_READ, lib.BDPY_WRITE, lib.BDPY_LIST, lib.BDPY_SCAN
# Each try waits for free descriptors first, so by then the cause is none of ours.
_MOST_TRIES = 16


class Call:
    """A request, from when its task makes it until no thread can be using it."""

    __slots__ = ("changes", "ended", "future", "owner", "reports", "request", "tries", "worker")

    def __init__(
        self, request: Request, future: "asyncio.Future[Any]", changes: bool, owner: object
    ) -> None:
        self.request = request
        # None once the result is not wanted. Its task may then be waiting for `ended`.
        self.future: asyncio.Future[Any] | None = future
        self.ended: asyncio.Future[None] | None = None
        self.changes = changes
        # Keeps the data to write in place.
        self.owner = owner
        self.reports = reports.open_reports.get()
        self.worker: Worker | None = None
        self.tries = 0

    def should_retry(self, error: OSError) -> bool:
        """Whether its open found no free descriptor or, under `beneath`, raced with a rename."""
        if callable(self.request) or self.request[0] not in _OPENING or error.filename is None:
            return False
        self.tries += 1
        raced = error.errno == errno.EAGAIN and self.request[5] is True
        return (raced or error.errno == errno.EMFILE) and self.tries < _MOST_TRIES


class Worker:
    """A thread and its calls. `thread` is None if the limit leaves no room for one."""

    def __init__(self, calls: list[Call]) -> None:
        self.calls = calls
        # The thread is done with the calls before this one.
        self.handed_on = 0
        # How many calls it had reached at the latest check.
        self.reached = 0
        self.started_at = time.monotonic()
        self.is_halted = False
        # It has only one call left, so a signal can touch no other.
        self.is_alone = len(calls) == 1
        self._counts = None
        if callable(calls[0].request):
            self.thread = _native.thread_new(calls[0].request, 0, 0)
            return
        self._backend = library.choose(None)
        self._reports = {report for call in calls for report in call.reports}
        names_driver = self._backend in library.DRIVER_BACKENDS
        if names_driver:
            library.probe(self._backend)
        if names_driver or self._reports:
            self._counts = ffi.new("struct batchdev_report *")
        requests = tuple([call.request for call in calls])
        counts = address_of(self._counts) if self._counts else 0
        self.thread = _native.thread_new(requests, self._backend, counts)

    def report(self) -> None:
        counts, self._counts = self._counts, None
        if counts:
            reports.record(counts, self._reports)
            library.warn_if_gated(self._backend, counts.reason)


# Now, so that it stalls no loop.
_native.threads_prepare()
os.register_at_fork(
    before=_native.close_entrance,
    after_in_parent=_native.open_entrance,
    after_in_child=_native.open_entrance,
)
