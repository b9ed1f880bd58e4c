"""What the jobs on trees share: their arguments, and their failures."""

import errno
import os
from collections.abc import Callable, Iterable
from types import TracebackType
from typing import Any

from .._core import library
from .._core.inputs import AnyPath, directory, iterate
from .._native import ffi, lib

OnError = Callable[[OSError], object] | None
Patterns = Iterable[str | bytes] | None
Progress = Callable[[int, int], object] | None


def encode(path: str | bytes) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("embedded null byte")
    return encoded


def require_callable(name: str, handler: object) -> None:
    if handler is not None and not callable(handler):
        raise TypeError(f"{name} must be callable or None, not {type(handler).__name__}")


def patterns(texts: Patterns, kept: list[Any]) -> Any:
    """An array for the library. It and what it points into are added to `kept`."""
    if texts is None:
        return ffi.NULL
    encoded = [encode(text) for text in iterate(texts, "patterns")]
    for text in encoded:
        if fault := lib.bd_pattern_fault(text):
            raise ValueError(f"the pattern {os.fsdecode(text)!r} {ffi.string(fault).decode()}")
    strings = [ffi.new("char[]", text) for text in encoded]
    kept += strings, ffi.new("const char *[]", [*strings, ffi.NULL])
    return kept[-1]


class Job:
    """The arguments that every job on a tree takes, and what becomes of its failures."""

    def __init__(
        self,
        top: AnyPath,
        dir_fd: int | None,
        exclude: Patterns,
        one_file_system: bool,
        onerror: OnError,
        threads: library.Threads,
        gitignore: bool = False,
        progress: Progress = None,
    ) -> None:
        require_callable("onerror", onerror)
        require_callable("progress", progress)
        self.given, self.dir_fd = top, dir_fd
        self.top: str | bytes = os.fspath(top)
        self.as_bytes = isinstance(self.top, bytes)
        self.place = directory(dir_fd), encode(self.top)
        self.threads = library.thread_count(threads)
        self.kept: list[Any] = []
        self.filter = ffi.new("struct batchdev_filter *")
        self.filter.exclude = patterns(exclude, self.kept)
        self.filter.flags = lib.BATCHDEV_WALK_ONE_FILE_SYSTEM if one_file_system else 0
        self.filter.flags |= lib.BATCHDEV_WALK_GITIGNORE if gitignore else 0
        self.onerror, self.progress = onerror, progress
        # The errno of each failure, and the first that no handler was given.
        self.numbers: set[int] = set()
        self.first: tuple[str | bytes, int] | None = None
        self.exception: BaseException | None = None

    def decode(self, text: Any) -> Any:
        """A C string, as the same kind of string as the top."""
        return ffi.string(text) if self.as_bytes else os.fsdecode(ffi.string(text))

    def fail(self, path: str | bytes, number: int) -> None:
        self.numbers.add(number)
        self.handle(path, number)

    def error_at(self, path: str | bytes, number: int) -> OSError:
        return OSError(number, os.strerror(number), path)

    def handle(self, path: str | bytes, number: int) -> None:
        if self.onerror is not None:
            self.onerror(self.error_at(path, number))
        elif self.first is None:
            self.first = path, number

    def finish(self, result: int) -> None:
        """Take the library's result: 0, one of the failures, or the error that ended the job."""
        if -result not in self.numbers or result == -errno.ENOMEM:
            library.checked(result)
        if self.first is not None:
            raise self.error_at(*self.first)

    def run(self, function: Callable[..., int], before: tuple[Any, ...], *after: Any) -> None:
        """Call function(dir_fd, top, *before, filter, handler, context, *after, options)."""
        context = ffi.new_handle(self)
        done = ffi.new("struct batchdev_tree_progress *", (lib.bdpy_show_progress, context))

        def watched(*arguments: Any) -> int:
            arguments[-1].progress = ffi.NULL if self.progress is None else done
            return function(*arguments)

        arguments = *self.place, *before, self.filter, lib.bdpy_hear_failure, context, *after
        result = library.call(watched, *arguments, threads=self.threads)
        if self.exception is not None:
            try:
                raise self.exception
            finally:
                self.exception = None
        if self.progress is not None and result != -errno.ECANCELED:
            self.progress(done.entries, done.bytes)
        self.finish(result)


def _keep_exception(_: object, exception: BaseException, traceback: TracebackType | None) -> None:
    """An exception can't pass through C, so it waits until the library has returned."""
    if traceback:
        job = ffi.from_handle(traceback.tb_frame.f_locals["context"])
        job.exception = exception.with_traceback(traceback)


def callback(function: Callable[..., int]) -> None:
    """Define the C function of this name. Its argument `context` is the handle of a Job."""
    ffi.def_extern(function.__name__, -errno.ECANCELED, _keep_exception)(function)


@callback
def bdpy_hear_failure(context: Any, path: Any, error: int) -> int:
    job = ffi.from_handle(context)
    job.fail(job.decode(path), -error)
    return 0


@callback
def bdpy_show_progress(context: Any, entries: int, size: int) -> int:
    ffi.from_handle(context).progress(entries, size)
    return 0
