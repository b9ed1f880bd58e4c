"""What the jobs on trees share: their arguments, and being called back by the library."""

import errno
import os
from collections.abc import Callable, Iterable
from types import TracebackType
from typing import Any

from . import _run
from ._native import ffi
from ._slices import iterate

OnError = Callable[[OSError], object] | None


def encode(path: str | bytes) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("embedded null byte")
    return encoded


def require_callable(name: str, handler: object) -> None:
    if handler is not None and not callable(handler):
        raise TypeError(f"{name} must be callable or None, not {type(handler).__name__}")


def os_error(number: int, filename: object) -> OSError:
    return OSError(number, os.strerror(number), filename)


class Failures:
    """Gives each failure to `onerror` or, with none, keeps the first for the end of the job."""

    def __init__(self, onerror: OnError) -> None:
        require_callable("onerror", onerror)
        self._onerror = onerror
        self._first: tuple[int, str | bytes] | None = None
        self._numbers: set[int] = set()

    def add(self, path: str | bytes, number: int) -> None:
        self._numbers.add(number)
        if self._onerror is not None:
            self._onerror(os_error(number, path))
        elif self._first is None:
            self._first = number, path

    def finish(self, result: int) -> None:
        """Take the job's result: 0, one of its failures, or the error that ended it."""
        if -result not in self._numbers or result == -errno.ENOMEM:
            _run.checked(result)
        if self._first is not None:
            raise os_error(*self._first)


def patterns(texts: Iterable[str | bytes] | None) -> tuple[Any, object]:
    """An array for the library, and what it points into."""
    if texts is None:
        return ffi.NULL, None
    encoded = [encode(text) for text in iterate(texts, "patterns")]
    for text in encoded:
        if b"/" in text:
            raise ValueError(f"{os.fsdecode(text)!r} can match no name, as it has a slash")
    kept = [ffi.new("char[]", text) for text in encoded]
    return ffi.new("const char *[]", [*kept, ffi.NULL]), kept


class Listener:
    """Passes on what the library says of a path: its errno, and maybe the step that it took."""

    def __init__(self, top: str | bytes, handler: Callable[..., object]) -> None:
        self._as_bytes = isinstance(top, bytes)
        self._handler = handler
        self.exception: BaseException | None = None

    def hear(self, path: bytes, *details: int) -> None:
        self._handler(path if self._as_bytes else os.fsdecode(path), *details)

    def call(
        self, function: Callable[..., int], before: tuple[Any, ...], *after: Any, threads: int
    ) -> int:
        """Return function(*before, context, *after, options), or raise what the handler did."""
        result = _run.call(function, *before, ffi.new_handle(self), *after, threads=threads)
        if self.exception is not None:
            try:
                raise self.exception
            finally:
                self.exception = None
        return result


def _hear(listener: Any, path: Any, error: int, *step: int) -> int:
    ffi.from_handle(listener).hear(ffi.string(path), -error, *step)
    return 0


def _keep_exception(_: object, exception: BaseException, traceback: TracebackType | None) -> None:
    """An exception can't pass through C, so it waits until the library has returned."""
    if traceback:
        listener = ffi.from_handle(traceback.tb_frame.f_locals["listener"])
        listener.exception = exception.with_traceback(traceback)


for _name in "bdpy_hear_failure", "bdpy_hear_step":
    ffi.def_extern(_name, -errno.ECANCELED, _keep_exception)(_hear)
