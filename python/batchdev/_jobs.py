"""Common jobs on many files or sockets, one call each.

Every item is tried, in order. Then the first failure is raised, or with return_exceptions=True
each failed item's place holds its OSError. With more than one thread, or "auto", the results keep
their order but the calls do not.
"""

import os
import sys
from collections.abc import Iterable
from operator import index
from typing import TYPE_CHECKING, Any, AnyStr, Literal, overload

from . import _native, _transports
from ._lookahead import always, is_pure
from ._native import lib
from ._results import Contents, Counts, Errors, Sizes, StatRecords, Texts
from ._run import Threads
from ._slices import AnyPath, audited, checked_slices, directory, pin, slices
from ._stats import Stats

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

# What audit hooks are told: the flags that open() gives them.
READ_FLAGS = os.O_RDONLY | os.O_CLOEXEC
WRITE_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_CLOEXEC


def size_limit(max_size: int | None) -> int:
    limit = sys.maxsize if max_size is None else min(index(max_size), sys.maxsize)
    if limit < 0:
        raise ValueError(f"max_size must not be negative, but is {max_size}")
    return limit


@overload
def stat_many(
    paths: Iterable[AnyPath],
    *,
    dir_fd: int | None = ...,
    follow_symlinks: bool = ...,
    return_exceptions: Literal[False] = ...,
    threads: Threads = ...,
) -> Stats[os.stat_result]: ...
@overload
def stat_many(
    paths: Iterable[AnyPath],
    *,
    dir_fd: int | None = ...,
    follow_symlinks: bool = ...,
    return_exceptions: bool,
    threads: Threads = ...,
) -> Stats[os.stat_result | OSError]: ...
def stat_many(
    paths: Iterable[AnyPath],
    *,
    dir_fd: int | None = None,
    follow_symlinks: bool = True,
    return_exceptions: bool = False,
    threads: Threads = "auto",
) -> Stats[Any]:
    """os.stat() of each path, as a sequence that also has whole columns such as st_size."""
    flags = 0 if follow_symlinks else lib.AT_SYMLINK_NOFOLLOW
    results, taken = StatRecords(), slices(_native.take_paths, paths, "paths")
    results.run(lib.batchdev_stat_many, (directory(dir_fd),), taken, (flags,), threads)
    return results.stats(return_exceptions)


@overload
def read_many(
    paths: Iterable[AnyPath],
    *,
    dir_fd: int | None = ...,
    max_size: int | None = ...,
    return_exceptions: Literal[False] = ...,
    threads: Threads = ...,
) -> list[bytes]: ...
@overload
def read_many(
    paths: Iterable[AnyPath],
    *,
    dir_fd: int | None = ...,
    max_size: int | None = ...,
    return_exceptions: bool,
    threads: Threads = ...,
) -> list[bytes | OSError]: ...
def read_many(
    paths: Iterable[AnyPath],
    *,
    dir_fd: int | None = None,
    max_size: int | None = None,
    return_exceptions: bool = False,
    threads: Threads = "auto",
) -> list[Any]:
    """The whole of each file. One with more than max_size bytes fails with EFBIG."""
    limit = size_limit(max_size)
    taken = audited(slices(_native.take_paths, paths, "paths"), "open", "r", READ_FLAGS)
    results = Contents()
    results.run(lib.bd_read_files, (directory(dir_fd),), taken, (limit,), threads)
    return results.whole(return_exceptions)


@overload
def readlink_many(
    paths: Iterable[AnyStr | os.PathLike[AnyStr]],
    *,
    dir_fd: int | None = ...,
    return_exceptions: Literal[False] = ...,
    threads: Threads = ...,
) -> list[AnyStr]: ...
@overload
def readlink_many(
    paths: Iterable[AnyStr | os.PathLike[AnyStr]],
    *,
    dir_fd: int | None = ...,
    return_exceptions: bool,
    threads: Threads = ...,
) -> list[AnyStr | OSError]: ...
def readlink_many(
    paths: Iterable[Any],
    *,
    dir_fd: int | None = None,
    return_exceptions: bool = False,
    threads: Threads = "auto",
) -> list[Any]:
    """The target of each symbolic link, as str or bytes like its path."""
    results, taken = Texts(), slices(_native.take_paths, paths, "paths")
    results.run(lib.batchdev_readlink_many, (directory(dir_fd),), taken, (), threads)
    return results.whole(return_exceptions)


@overload
def write_many(
    items: Iterable[tuple[AnyPath, "ReadableBuffer"]],
    *,
    dir_fd: int | None = ...,
    mode: int = ...,
    atomic: bool = ...,
    fsync: bool = ...,
    return_exceptions: Literal[False] = ...,
    threads: Threads = ...,
) -> list[int]: ...
@overload
def write_many(
    items: Iterable[tuple[AnyPath, "ReadableBuffer"]],
    *,
    dir_fd: int | None = ...,
    mode: int = ...,
    atomic: bool = ...,
    fsync: bool = ...,
    return_exceptions: bool,
    threads: Threads = ...,
) -> list[int | OSError]: ...
def write_many(
    items: Iterable[tuple[AnyPath, "ReadableBuffer"]],
    *,
    dir_fd: int | None = None,
    mode: int = 0o666,
    atomic: bool = False,
    fsync: bool = False,
    return_exceptions: bool = False,
    threads: Threads = 1,
) -> list[Any]:
    """Write each (path, data) pair as Path.write_bytes() does, and return the sizes.

    A new file gets mode, less the umask. With atomic, a path has either all its old contents or
    all the new, and keeps its permissions. With fsync, each file and its directory are flushed.
    """
    if not 0 <= index(mode) <= 0o177777:
        raise ValueError(f"{mode:#o} is not a file mode")
    flags = lib.BATCHDEV_WRITE_ATOMIC if atomic else 0
    flags |= lib.BATCHDEV_WRITE_FSYNC if fsync else 0
    # Asking for threads is asking for items to overlap.
    ahead = is_pure if threads == 1 else always
    files = checked_slices(_native.take_files, items, "items", pin, ahead=ahead)
    results, taken = Sizes(return_exceptions), audited(files, "open", "w", WRITE_FLAGS)
    results.run(lib.batchdev_write_many, (directory(dir_fd),), taken, (index(mode), flags), threads)
    return results.whole(return_exceptions)


@overload
def unlink_many(
    paths: Iterable[AnyPath],
    *,
    dir_fd: int | None = ...,
    return_exceptions: Literal[False] = ...,
    threads: Threads = ...,
) -> list[None]: ...
@overload
def unlink_many(
    paths: Iterable[AnyPath],
    *,
    dir_fd: int | None = ...,
    return_exceptions: bool,
    threads: Threads = ...,
) -> list[OSError | None]: ...
def unlink_many(
    paths: Iterable[AnyPath],
    *,
    dir_fd: int | None = None,
    return_exceptions: bool = False,
    threads: Threads = 1,
) -> list[Any]:
    """os.unlink() each path."""
    taken = checked_slices(_native.take_paths, paths, "paths")
    results, removed = Errors(), audited(taken, "os.remove", -1 if dir_fd is None else dir_fd)
    results.run(lib.batchdev_unlink_many, (directory(dir_fd),), removed, (), threads)
    return results.whole(return_exceptions)


@overload
def send_many(
    sockets: Iterable["_transports.Destination"],
    data: "ReadableBuffer",
    *,
    return_exceptions: Literal[False] = ...,
) -> list[int]: ...
@overload
def send_many(
    sockets: Iterable["_transports.Destination"],
    data: "ReadableBuffer",
    *,
    return_exceptions: bool,
) -> list[int | OSError]: ...
def send_many(
    sockets: Iterable["_transports.Destination"],
    data: "ReadableBuffer",
    *,
    return_exceptions: bool = False,
) -> list[Any]:
    """Send data once to each socket, and return how many bytes each took.

    It never blocks and raises no SIGPIPE: a full socket fails with EAGAIN, one whose peer has
    gone with EPIPE. An asyncio transport or StreamWriter takes all the data, as by its write().
    """
    owner, _address, size = pin(data)
    encrypted = getattr(sys.modules.get("ssl"), "SSLSocket", None)

    def send_plain(plain: Iterable[Any]) -> tuple[list[Any], OSError | None]:
        results, taken = Counts(), checked_slices(_native.take_sockets, plain, "sockets", encrypted)
        results.run(lib.batchdev_send_many, (), taken, (owner, size))
        return results.values, results.failures[0] if results.failures else None

    return _transports.send(sockets, data, send_plain, return_exceptions)
