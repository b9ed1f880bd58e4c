"""Find entries in a tree."""

import os
import stat as modes
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from operator import index
from typing import Any, AnyStr, Generic

from .. import _native
from .._core import library
from .._core.inputs import address_of
from .._core.stats import Stats
from .._native import ffi, lib
from .arguments import Job, OnError, Patterns, patterns
from .entry import TYPE_SHIFT, Entry, origin_of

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
# A directory, a name in it or None, and an errno.
_Failures = list[tuple[Any, Any, int]]


class Scan(Generic[AnyStr]):
    """An iterator of entries. It owns threads and descriptors until it ends or is closed."""

    def __init__(self, scanner: "_Scanner") -> None:
        """Private."""
        self._scanner = scanner
        self._entries: Generator[Entry[AnyStr], None, None] = _each(scanner)

    def __iter__(self) -> Iterator[Entry[AnyStr]]:
        return self

    def __next__(self) -> Entry[AnyStr]:
        return next(self._entries)

    def close(self) -> None:
        """End the scan now. Closing twice is harmless."""
        self._entries.close()
        self._scanner.close()

    def paths(self) -> list[AnyStr]:
        """Finish the scan, and return the path of each entry that it has not yet given."""
        return self._finish(None)

    def columns(self) -> tuple[list[AnyStr], Stats[os.stat_result]]:
        """As paths(), with the lstat of each in the same order. It needs stat=True."""
        if not self._scanner.job.filter.flags & lib.BATCHDEV_SCAN_STAT:
            raise ValueError("columns() needs a scan with stat=True")
        records = bytearray()
        return self._finish(records), Stats(records)

    def _finish(self, records: bytearray | None) -> list[AnyStr]:
        self._entries.close()
        return self._scanner.rest(records)

    def __enter__(self) -> "Scan[AnyStr]":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def scan(
    top: AnyStr | os.PathLike[AnyStr],
    *,
    include: Patterns = None,
    exclude: Patterns = None,
    gitignore: bool = False,
    types: Iterable[str] | None = None,
    max_depth: int | None = None,
    stat: bool = False,
    dir_fd: int | None = None,
    one_file_system: bool = False,
    onerror: OnError = None,
    threads: library.Threads = "auto",
) -> Scan[AnyStr]:
    """Return an iterator of every Entry below `top`, in no fixed order, following no link.

    `include` and `exclude` hold patterns, for a name or, with a slash, for the path from `top`. An
    excluded directory is not entered. `gitignore` excludes .git and what git would ignore.
    `types` holds "file", "directory", "symlink", "fifo", "socket", "block" or "char". The top's own
    entries have depth 1. With `stat`, each entry comes with its lstat. With `one_file_system`, a
    mount point is given but not entered. A relative `top` starts at `dir_fd`, which must stay open,
    or else at the directory that is current now.

    `onerror` is called with each OSError. Without it, the first is raised after the last entry.
    A child of fork that goes on with a scan gets ChildProcessError.
    """
    job = Job(top, dir_fd, exclude, one_file_system, onerror, threads, gitignore)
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
    return Scan(_Scanner(job, origin_of(job.top) if dir_fd is None else index(dir_fd)))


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
    while scanner.advance(scanner.take_entries):
        yield from scanner.ready


class _Scanner:
    """Owns the library's scan. Dropping it frees that."""

    def __init__(self, job: Job, origin: bytes | int | None) -> None:
        self.job, self._origin = job, origin
        handle = ffi.gc(ffi.new("struct batchdev_scan **"), lib.bdpy_free_scan)
        library.checked(lib.batchdev_scan_new(handle, *job.place, job.filter))
        # Taken out while it is in use, so that no other thread or handler can use it or free it.
        self._unused = [handle]
        self._is_closed = False
        self.ready: Iterator[Entry[Any]] = iter(())

    def close(self) -> None:
        self._is_closed = True
        self.ready = iter(())
        self._unused.clear()

    def advance(self, take: Callable[[int], _Failures]) -> bool:
        """Wait for an entry, and have all that are ready taken. False at the end."""
        if self._is_closed:
            return False
        try:
            handle = self._unused.pop()
        except IndexError:
            raise ValueError("the scan is already running") from None
        try:
            result = library.call(lib.bd_scan_fill, handle[0], threads=self.job.threads)
            if result <= 0:
                self.job.finish(result)
                self.close()
                return False
            for directory, name, number in take(address_of(handle[0])):
                self.job.fail(os.path.join(directory, name) if name else directory, number)
        except BaseException:
            # The traceback keeps this frame, but must not keep the threads.
            self.close()
            ffi.release(handle)
            raise
        if not self._is_closed:
            self._unused.append(handle)
        return True

    def take_entries(self, scan: int) -> _Failures:
        entries, failures = _native.scan_ready_entries(scan, Entry, self._origin, self.job.as_bytes)
        self.ready = iter(entries)
        return failures

    def rest(self, records: bytearray | None) -> list[Any]:
        ready: list[Any] = list(self.ready)
        paths = [entry.path for entry in ready]
        if records is not None:
            records += b"".join(entry._lstat for entry in ready)
        as_bytes = self.job.as_bytes
        while self.advance(lambda scan: _native.scan_ready_paths(scan, paths, records, as_bytes)):
            pass
        return paths
