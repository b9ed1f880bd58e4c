"""The one way into the library for calls that take options: backend, signals and report."""

import errno
import os

from .. import _native
from .._native import ffi, lib
from .notes import warn
from .reports import BACKEND_NAMES, BACKENDS, record
from .stdlib import Any, Callable, Literal, index

DRIVER_BACKENDS = (BACKENDS["ring"], BACKENDS["write"])
_GATES = {
    lib.BATCHDEV_REASON_SECCOMP: "a seccomp filter",
    lib.BATCHDEV_REASON_TRACER: "a tracer",
    lib.BATCHDEV_REASON_AUDIT: "audit",
    lib.BATCHDEV_REASON_SYSCALL_HOOK: "a system call hook",
}
_RUN = ffi.typeof("struct bdpy_run *")
_OPTIONS = ffi.typeof("struct batchdev_options *")
_ADDRESS = ffi.typeof("uintptr_t")

Threads = int | Literal["auto"]


class BackendError(OSError):
    """The backend that was named can't be used. Nothing has run."""


def choose(name: str | None) -> int:
    """The number of the named backend, or of the one that BATCHDEV_BACKEND names now."""
    source = "backend"
    if name is None:
        source, name = "BATCHDEV_BACKEND", _native.backend_variable()
    elif not isinstance(name, str):
        raise TypeError(f"backend must be a str or None, not {type(name).__name__}")
    if name not in BACKENDS:
        raise ValueError(f"{source} must be one of {', '.join(BACKENDS)}, not {name!r}")
    return BACKENDS[name]


def probe(wanted: int) -> int:
    """The backend that a large batch would get. Raises if the one wanted can't be used."""
    found: int = lib.batchdev_probe(wanted, ffi.NULL)
    if found < 0:
        reason = lib.batchdev_diagnose(wanted)
        cause = ffi.string(lib.batchdev_reason_cause(reason)).decode()
        remedy = ffi.string(lib.batchdev_reason_remedy(reason)).decode()
        message = f"can't use the {BACKEND_NAMES[wanted]} backend: {cause}"
        raise BackendError(-found, f"{message} Try: {remedy}" if remedy else message)
    return found


def backend() -> str:
    """The backend on which a large batch would run now: "ring", "write" or "emulator"."""
    return BACKEND_NAMES[probe(choose(None))]


def warn_if_gated(wanted: int, reason: int) -> None:
    if wanted in DRIVER_BACKENDS and reason in _GATES:
        made = f"the {BACKEND_NAMES[wanted]} backend made plain system calls"
        warn(f"{made}, as {_GATES[reason]} must see each one", RuntimeWarning)


def thread_count(threads: Threads) -> int:
    """What the library's options take for a job's threads."""
    if threads == "auto":
        automatic: int = lib.BATCHDEV_THREADS_AUTO
        return automatic
    if isinstance(threads, str) or index(threads) < 1:
        raise ValueError(f'threads must be "auto" or at least 1, not {threads!r}')
    most: int = lib.BATCHDEV_MAX_THREADS
    return min(index(threads), most)


def call(
    function: Callable[..., int],
    *args: Any,
    backend: str | None = None,
    threads: int = 1,
    flags: int = 0,
) -> int:
    """Return function(*args, options), which may be a negative errno.

    Raises what a signal handler raised, once the library has cleaned up, or why the named
    backend can't be used. The options are good only until this returns.
    """
    wanted = choose(backend)
    run = ffi.new(_RUN)
    address = int(ffi.cast(_ADDRESS, run))
    counts = run.report
    try:
        _native.begin_run(address, wanted, threads, flags)
        result = function(*args, ffi.cast(_OPTIONS, run))
    finally:
        try:
            _native.end_run(address)
        finally:
            record(counts)
    if wanted in DRIVER_BACKENDS:
        if result < 0 and not counts.calls:
            probe(wanted)
        warn_if_gated(wanted, counts.reason)
    return result


def checked(result: int) -> int:
    """Return a library function's result, or raise it if it is a negative errno."""
    if result == -errno.ENOMEM:
        raise MemoryError
    if result < 0:
        raise OSError(-result, os.strerror(-result))
    return result
