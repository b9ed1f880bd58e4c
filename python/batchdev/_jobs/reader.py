"""Read a stream of files, ahead of the caller."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from itertools import islice, tee
from operator import length_hint
from time import monotonic
from typing import Any, Literal, TypeVar, overload

from .. import _native
from .._core import library
from .._core.inputs import AnyPath, address_of, audited, directory, iterate
from .._native import ffi, lib
from .files import READ_FLAGS, size_limit

_Path = TypeVar("_Path", bound=AnyPath)

_MOST_IN_BATCH = 2048
# One input batch is being given while the next is read.
_BATCHES_AHEAD = 2
# The longest that taking one input batch should hold up the files that are ready, in seconds.
_PATIENCE = 0.005


@overload
def iter_read(
    paths: Iterable[_Path],
    *,
    dir_fd: int | None = ...,
    max_size: int | None = ...,
    return_exceptions: Literal[False] = ...,
    threads: library.Threads = ...,
) -> Generator[tuple[_Path, bytes], None, None]: ...
@overload
def iter_read(
    paths: Iterable[_Path],
    *,
    dir_fd: int | None = ...,
    max_size: int | None = ...,
    return_exceptions: bool,
    threads: library.Threads = ...,
) -> Generator[tuple[_Path, bytes | OSError], None, None]: ...
def iter_read(
    paths: Iterable[Any],
    *,
    dir_fd: int | None = None,
    max_size: int | None = None,
    return_exceptions: bool = False,
    threads: library.Threads = "auto",
) -> Generator[tuple[Any, Any], None, None]:
    """Yield (path, contents) for each path, in order, reading ahead in bounded memory.

    The arguments are those of read_many(). Relative paths start at the directory that is current
    now. A file's OSError is raised in its turn, which ends the generator, unless return_exceptions
    puts it in place of the contents. The generator owns threads until it ends or is closed.
    """
    arguments = directory(dir_fd), size_limit(max_size)
    return _each(_Reader(paths, arguments, return_exceptions, library.thread_count(threads)))


def _each(reader: "_Reader") -> Generator[tuple[Any, Any], None, None]:
    # No `try` or `with` here: it would run in the generator's destructor, and swallow a Ctrl-C.
    while (files := reader.next_files()) is not None:
        yield from files


class _Reader:
    """Keeps the library's reader supplied with paths. Dropping it frees that."""

    def __init__(
        self,
        paths: Iterable[Any],
        arguments: tuple[int, int],
        return_exceptions: bool,
        threads: int,
    ) -> None:
        self._source = iterate(paths, "paths")
        self._to_take, self._as_given = tee(self._source)
        self._length = _MOST_IN_BATCH if isinstance(paths, list | tuple) else 1
        self._return_exceptions, self._threads = return_exceptions, threads
        # The filenames of each batch that was added, and how many of the first have been given.
        self._waiting: deque[list[Any]] = deque()
        self._given = 0
        # Once no more paths will come: the exception to raise after their files, if any.
        self._ending: list[BaseException | None] = []
        self._handle = ffi.gc(ffi.new("struct batchdev_reader **"), lib.bdpy_free_reader)
        library.checked(lib.batchdev_reader_new(self._handle, *arguments))

    def next_files(self) -> Iterator[tuple[Any, Any]] | None:
        """Wait for a file, and return all that are ready. None at the end."""
        try:
            while not self._ending and len(self._waiting) < _BATCHES_AHEAD and self._add_paths():
                pass
            if self._waiting:
                return self._ready_files()
            if isinstance(ending := self._ending.pop(), BaseException):
                raise ending
            return None
        except BaseException:
            # The traceback keeps this object, but must not keep its threads.
            ffi.release(self._handle)
            ending = None
            raise

    def _add_paths(self) -> bool:
        # A list may yet grow in the loop, but its iterator would have ended for good.
        left = length_hint(self._source, self._length)
        if self._waiting and not left:
            return False
        began = monotonic()
        names, table, kept, ending = _native.take_paths(self._to_take, min(self._length, left) or 1)
        if isinstance(ending, KeyboardInterrupt):
            raise ending
        # Input batches are long only while the source is quick to give them.
        affordable = int(self._length * _PATIENCE / max(monotonic() - began, 1e-9))
        self._length = max(1, min(4 * self._length, affordable, _MOST_IN_BATCH))
        try:
            for allowed, *_ in audited([(names, table, kept)], "open", "r", READ_FLAGS):
                array = ffi.from_buffer("char *[]", table)
                library.checked(lib.batchdev_reader_add(self._handle[0], array, len(allowed)))
                self._waiting += [allowed] if allowed else []
        except Exception as refusal:
            ending = refusal
        if ending is not None or not names:
            self._ending = [ending]
        return True

    def _ready_files(self) -> Iterator[tuple[Any, Any]]:
        names, reader = self._waiting[0], self._handle[0]
        contents: list[Any] = []
        failures: list[OSError] = []
        library.checked(library.call(lib.bd_reader_fill, reader, threads=self._threads))
        _native.add_ready_files((names, contents, failures), address_of(reader), self._given)
        self._given = (self._given + len(contents)) % len(names)
        if contents and not self._given:
            self._waiting.popleft()
        if failures and not self._return_exceptions:
            del contents[contents.index(failures[0]) :]
            self._waiting.clear()
            self._ending = [failures.pop()]
        return zip(islice(self._as_given, len(contents)), contents, strict=False)
