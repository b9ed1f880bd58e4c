"""Tell the user what runs did."""

import os
from contextvars import ContextVar

from .._native import ffi, lib
from .stdlib import Any, Iterable, RLock

BACKENDS: dict[str, int] = {
    "auto": lib.BATCHDEV_BACKEND_AUTO,
    "ring": lib.BATCHDEV_BACKEND_RING,
    "write": lib.BATCHDEV_BACKEND_WRITE,
    "emulator": lib.BATCHDEV_BACKEND_EMULATOR,
}
BACKEND_NAMES = {number: name for name, number in BACKENDS.items()}

open_reports: ContextVar[tuple["Report", ...]] = ContextVar("batchdev_reports", default=())
# Threads that share a context share its reports. A signal handler may enter it again.
_adding = RLock()


class Report:
    """Adds up the batches and jobs that run in the context of a `with` block.

    `calls` is the number of system calls that ops made, and `crossings` the number of entries
    into the kernel that those took. `backend` is where the latest run ended, and `reason` why
    that was not the driver.
    """

    __slots__ = ("backend", "calls", "crossings", "reason")

    def __init__(self) -> None:
        self.calls = 0
        self.crossings = 0
        self.backend: str | None = None
        self.reason: str | None = None

    def __enter__(self) -> "Report":
        if self in open_reports.get():
            raise RuntimeError("this report is open already")
        open_reports.set((*open_reports.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        open_reports.set(tuple(report for report in open_reports.get() if report is not self))

    def __repr__(self) -> str:
        return (
            f"<Report calls={self.calls} crossings={self.crossings} "
            f"backend={self.backend!r} reason={self.reason!r}>"
        )


def _reason_name(reason: int) -> str | None:
    if reason == lib.BATCHDEV_REASON_NONE:
        return None
    return str(ffi.string(lib.batchdev_reason_name(reason)).decode())


def record(counts: Any, reports: Iterable[Report] | None = None) -> None:
    """Add a struct batchdev_report to each of these, or else to each open Report."""
    for report in open_reports.get() if reports is None else reports:
        with _adding:
            report.calls += counts.calls
            report.crossings += counts.crossings
        if counts.backend:
            report.backend = BACKEND_NAMES[counts.backend]
            report.reason = _reason_name(counts.reason)


def _unlock() -> None:
    global _adding  # noqa: PLW0603
    _adding = RLock()


os.register_at_fork(after_in_child=_unlock)
