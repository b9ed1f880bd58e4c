"""One batch of awaited calls, on a thread of its own (glue/aio_flight.c)."""

import asyncio
import os
import time
from collections.abc import Callable
from typing import Any

from . import _exit, _native, _report, _run
from ._native import ffi
from ._slices import address_of

# The kind, the name, its bytes, its directory, a number, a new name, and bytes or their address.
Request = tuple[int, str | bytes, bytes, int, int, str | bytes | None, bytes | int]

# Waking the loop costs more than a few quick calls do, so it waits this long for those.
FEW_CALLS = 8
WAIT_MICROSECONDS = 200


class Call:
    """A request, from when its task makes it until no thread can be using it."""

    __slots__ = ("flight", "future", "is_cancelled", "owner", "reports", "request")

    def __init__(self, request: Request, future: "asyncio.Future[Any]", owner: object) -> None:
        self.request = request
        self.future = future
        # Keeps the data to write in place.
        self.owner = owner
        self.reports = _report.open_reports.get()
        self.flight: Flight | None = None
        self.is_cancelled = False


class Flight:
    """The calls before `handed_on` have an outcome for the loop. The thread has the rest."""

    def __init__(self, calls: list[Call]) -> None:
        self.calls = calls
        self.handed_on = 0
        self.started_at = time.monotonic()
        self.is_halted = self.is_abandoned = False
        # How many calls it had reached at the latest look.
        self.reached = 0
        self._backend = _run.choose(None)
        self._reports = {report for call in calls for report in call.reports}
        self._counts = None
        names_driver = self._backend in _run.DRIVER_BACKENDS
        if names_driver:
            _run.probe(self._backend)
        if names_driver or self._reports:
            self._counts = ffi.new("struct batchdev_report *")
        requests = tuple([call.request for call in calls])
        counts = address_of(self._counts) if self._counts else 0
        self.handle = _native.flight_new(requests, self._backend, counts)

    def start(self, on_end: Callable[["Flight"], None]) -> None:
        """Unless it has ended when this returns, the loop will call on_end."""
        loop = self.calls[0].future.get_loop()

        def tell_loop() -> None:
            try:
                if not self.is_abandoned:
                    loop.call_soon_threadsafe(on_end, self)
            except RuntimeError:
                pass  # the loop has been closed
            finally:
                _exit.running.discard(self)

        wait = WAIT_MICROSECONDS if len(self.calls) <= FEW_CALLS else 0
        has_ended = True
        _exit.running.add(self)
        try:
            has_ended = _native.flight_start(self.handle, tell_loop, wait)
        finally:
            if has_ended:
                _exit.running.discard(self)

    def stop(self) -> None:
        """Abandon the call that the thread has, and interrupt it."""
        _native.flight_interrupt(self.handle)

    def report(self) -> None:
        counts, self._counts = self._counts, None
        if counts:
            _report.record(counts, self._reports)
            _run.warn_if_gated(self._backend, counts.reason)


# Now, so that it stalls no loop.
_native.flights_prepare()
os.register_at_fork(
    before=_native.close_entrance,
    after_in_parent=_native.open_entrance,
    after_in_child=_native.open_entrance,
)
