"""Find entries in a tree."""

import os
import stat as modes
import sys
from collections.abc import Generator, Iterable, Iterator
from operator import index
from typing import Any, AnyStr, Generic

from . import _native, _run
from ._entry import TYPE_SHIFT, Entry, origin_of
from ._native import ffi, lib
from ._slices import address_of
from ._trees import Job, OnError, Patterns, patterns

# Each also goes by the letter that find -type has for it.
_TYPES = [
    ("file", "f", modes.S_IFREG),
    ("directory", "d", modes.S_IFDIR),
    ("symlink", "l", modes.S_IFLNK),
    ("fifo", "p", modes.S_IFIFO),
    ("socket", "s", modes.S_IFSOCK),
    ("block", "b", modes.S_IFBLK),
    ("char", "c", modes.S_IFCHR),
]
_TYPE_BITS = {word: 1 << (mode >> TYPE_SHIFT) for *words, mode in _TYPES for word in words}


class Scan(Generic[AnyStr]):
    """An iterator of entries. It owns threads and descriptors until it ends or is closed."""

    def __init__(self, entries: Generator[Entry[AnyStr], None, None]) -> None:
        """Private."""
        self._entries: Generator[Entry[AnyStr], None, None] = entries

    def __iter__(self) -> Iterator[Entry[AnyStr]]:
        return self

    def __next__(self) -> Entry[AnyStr]:
        return next(self._entries)

    def close(self) -> None:
        """End the scan now. Closing twice is harmless."""
        self._entries.close()

    def __enter__(self) -> "Scan[AnyStr]":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def scan(
    top: AnyStr | os.PathLike[AnyStr],
    *,
    include: Patterns = None,
    exclude: Patterns = None,
    types: Iterable[str] | None = None,
    max_depth: int | None = None,
    stat: bool = False,
    dir_fd: int | None = None,
    one_file_system: bool = False,
    onerror: OnError = None,
    threads: _run.Threads = "auto",
) -> Scan[AnyStr]:
    """Return an iterator of every Entry below `top`, in no fixed order, following no link.

    `include` and `exclude` hold globs for the name, and an excluded directory is not entered.
    `types` holds "file", "directory", "symlink", "fifo", "socket", "block" or "char". The top's own
    entries have depth 1. With `stat`, each entry comes with its lstat. With `one_file_system`, a
    mount point is given but not entered. A relative `top` starts at `dir_fd`, which must stay open,
    or else at the directory that is current now.

    `onerror` is called with each OSError. Without it, the first is raised after the last entry.
    A child of fork that goes on with a scan gets ChildProcessError.
    """
    job = Job(top, dir_fd, exclude, one_file_system, onerror, threads)
    depth = sys.maxsize if max_depth is None else min(index(max_depth), sys.maxsize)
    if depth < 0:
        raise ValueError(f"max_depth must not be negative, but is {max_depth}")
    type_bits = None if types is None else _type_bits(types)
    job.filter.include = patterns(include, job.kept)
    # To the library, 0 means no limit.
    if depth == 0 or type_bits == 0:
        job.filter.include = patterns((), job.kept)
    job.filter.max_depth, job.filter.types = depth or 1, type_bits or 0
    job.filter.flags |= lib.BATCHDEV_SCAN_STAT if stat else 0
    sys.audit("os.walk", top, True, onerror, False)
    return Scan(_each(_Scanner(job, origin_of(job.top) if dir_fd is None else index(dir_fd))))


def _type_bits(types: Iterable[str]) -> int:
    bits = 0
    for word in [types] if isinstance(types, str) else types:
        if word not in _TYPE_BITS:
            known = ", ".join(name for name, *_ in _TYPES)
            raise ValueError(f"a type must be one of {known}, not {word!r}")
        bits |= _TYPE_BITS[word]
    return bits


def _each(scanner: "_Scanner") -> Generator[Entry[Any], None, None]:
    # No `try` or `with` here: it would run in the generator's destructor, and swallow a Ctrl-C.
    while (entries := scanner.next_entries()) is not None:
        yield from entries


class _Scanner:
    """Owns the library's scan. Dropping it frees that."""

    def __init__(self, job: Job, origin: bytes | int | None) -> None:
        self._job = job
        self._handle = ffi.gc(ffi.new("struct batchdev_scan **"), lib.bdpy_free_scan)
        _run.checked(lib.batchdev_scan_new(self._handle, *job.place, job.filter))
        self._arguments = address_of(self._handle[0]), Entry, origin, job.as_bytes

    def next_entries(self) -> list[Entry[Any]] | None:
        """Wait for an entry, and return all that are ready. None at the end."""
        try:
            result = _run.call(lib.bd_scan_fill, self._handle[0], threads=self._job.threads)
            if result <= 0:
                self._job.finish(result)
                return None
            entries: list[Entry[Any]]
            entries, failed = _native.scan_ready_entries(*self._arguments)
            for directory, name, number in failed:
                self._job.fail(os.path.join(directory, name) if name else directory, number)
            return entries
        except BaseException:
            # The traceback keeps this object, but must not keep its threads.
            ffi.release(self._handle)
            raise
