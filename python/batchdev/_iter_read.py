"""Read a stream of files, ahead of the caller."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from itertools import islice, tee
from time import monotonic
from typing import Any, Literal, TypeVar, overload

from . import _native, _run
from ._jobs import READ_FLAGS, size_limit
from ._native import ffi, lib
from ._slices import AnyPath, Slice, address_of, audited, directory, iterate, slices

_Path = TypeVar("_Path", bound=AnyPath)

_MOST_IN_LOT = 2048
# One lot is being given while the next is read.
_LOTS_AHEAD = 2
# The longest that taking one lot should hold up the files that are ready, in seconds.
_PATIENCE = 0.005


@overload
def iter_read(
    paths: Iterable[_Path],
    *,
    dir_fd: int | None = ...,
    max_size: int | None = ...,
    return_exceptions: Literal[False] = ...,
    threads: _run.Threads = ...,
) -> Generator[tuple[_Path, bytes], None, None]: ...
@overload
def iter_read(
    paths: Iterable[_Path],
    *,
    dir_fd: int | None = ...,
    max_size: int | None = ...,
    return_exceptions: bool,
    threads: _run.Threads = ...,
) -> Generator[tuple[_Path, bytes | OSError], None, None]: ...
def iter_read(
    paths: Iterable[Any],
    *,
    dir_fd: int | None = None,
    max_size: int | None = None,
    return_exceptions: bool = False,
    threads: _run.Threads = "auto",
) -> Generator[tuple[Any, Any], None, None]:
    """Yield (path, contents) for each path, in order, reading ahead in bounded memory.

    A failure is raised in its turn, which ends the generator, unless return_exceptions puts it
    in place of the contents. The generator owns threads until it ends or is closed.
    """
    arguments = directory(dir_fd), size_limit(max_size)
    taken, as_given = tee(iterate(paths, "paths"))
    lots = _lots(taken, _MOST_IN_LOT if isinstance(paths, list | tuple) else 1)
    return _read(lots, as_given, arguments, return_exceptions, _run.thread_count(threads))


def _lots(paths: Iterator[Any], length: int) -> Iterator[Slice]:
    """Slices that are long only while the source is quick to give them."""

    def take(iterator: Iterator[Any], _most: int) -> Any:
        nonlocal length
        began = monotonic()
        taken = _native.take_paths(iterator, length)
        affordable = int(length * _PATIENCE / max(monotonic() - began, 1e-9))
        length = max(1, min(4 * length, affordable, _MOST_IN_LOT))
        return taken

    for lot in slices(take, paths, "paths"):
        yield from audited([lot], "open", "r", READ_FLAGS)


def _queued(reader: Any, lots: Iterator[Slice]) -> Iterator[list[Any]]:
    """Keep the reader supplied, and give each lot's names when its files are next."""
    waiting: deque[list[Any]] = deque()
    while True:
        try:
            names, table, _kept = next(lots)
        except StopIteration:
            yield from waiting
            return
        except Exception:
            # As in a loop, the paths before the source's failure come first.
            yield from waiting
            raise
        _run.checked(
            lib.batchdev_reader_add(reader, ffi.from_buffer("char *[]", table), len(names))
        )
        waiting.append(names)
        if len(waiting) == _LOTS_AHEAD:
            yield waiting.popleft()


def _free(handle: Any) -> None:
    lib.batchdev_reader_free(handle[0])


def _read(
    lots: Iterator[Slice],
    as_given: Iterator[Any],
    arguments: tuple[int, int],
    return_exceptions: bool,
    threads: int,
) -> Generator[tuple[Any, Any], None, None]:
    with ffi.gc(ffi.new("struct batchdev_reader **"), _free) as handle:
        _run.checked(lib.batchdev_reader_new(handle, *arguments))
        reader = handle[0]
        address = address_of(reader)
        for names in _queued(reader, lots):
            done = 0
            while done < len(names):
                contents: list[Any] = []
                failures: list[OSError] = []
                _run.checked(_run.call(lib.bd_reader_fill, reader, threads=threads))
                _native.add_ready_files((names, contents, failures), address, done)
                done += len(contents)
                raises = failures and not return_exceptions
                good = contents.index(failures[0]) if raises else len(contents)
                yield from zip(islice(as_given, good), contents, strict=False)
                if raises:
                    raise failures.pop()
