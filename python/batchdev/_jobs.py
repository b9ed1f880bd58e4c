"""Common jobs on many files or sockets, one call each.

Every item is tried, in order. Then the first failure is raised, or with return_exceptions=True
each failed item's place holds its OSError.
"""

import os
import sys
from collections.abc import Iterable
from operator import index
from typing import TYPE_CHECKING, Any, AnyStr, Literal, overload

from . import _native, _transports
from ._slices import AnyPath, checked_slices, gather, pin, run_slices, slices
from ._stats import Stats

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


@overload
def stat_many(
    paths: Iterable[AnyPath],
    *,
    dir_fd: int | None = ...,
    follow_symlinks: bool = ...,
    return_exceptions: Literal[False] = ...,
) -> Stats[os.stat_result]: ...
@overload
def stat_many(
    paths: Iterable[AnyPath],
    *,
    dir_fd: int | None = ...,
    follow_symlinks: bool = ...,
    return_exceptions: bool,
) -> Stats[os.stat_result | OSError]: ...
def stat_many(
    paths: Iterable[AnyPath],
    *,
    dir_fd: int | None = None,
    follow_symlinks: bool = True,
    return_exceptions: bool = False,
) -> Stats[Any]:
    """os.stat() of each path, as a sequence that also has whole columns such as st_size."""
    records = bytearray()
    filenames: dict[int, object] = {}
    taken = slices(_native.take_paths, paths, "paths")
    run_slices(_native.stat_slice, taken, (records, filenames), dir_fd, follow_symlinks)
    stats: Stats[Any] = Stats(records, filenames)
    if filenames and not return_exceptions:
        raise stats[next(iter(filenames))]
    return stats


@overload
def read_many(
    paths: Iterable[AnyPath],
    *,
    dir_fd: int | None = ...,
    max_size: int | None = ...,
    return_exceptions: Literal[False] = ...,
) -> list[bytes]: ...
@overload
def read_many(
    paths: Iterable[AnyPath],
    *,
    dir_fd: int | None = ...,
    max_size: int | None = ...,
    return_exceptions: bool,
) -> list[bytes | OSError]: ...
def read_many(
    paths: Iterable[AnyPath],
    *,
    dir_fd: int | None = None,
    max_size: int | None = None,
    return_exceptions: bool = False,
) -> list[Any]:
    """The whole of each file. One with more than max_size bytes fails with EFBIG."""
    limit = sys.maxsize if max_size is None else min(index(max_size), sys.maxsize)
    if limit < 0:
        raise ValueError(f"max_size must not be negative, but is {max_size}")
    taken = slices(_native.take_paths, paths, "paths")
    return gather(_native.read_slice, taken, return_exceptions, dir_fd, limit)


@overload
def readlink_many(
    paths: Iterable[AnyStr | os.PathLike[AnyStr]],
    *,
    dir_fd: int | None = ...,
    return_exceptions: Literal[False] = ...,
) -> list[AnyStr]: ...
@overload
def readlink_many(
    paths: Iterable[AnyStr | os.PathLike[AnyStr]],
    *,
    dir_fd: int | None = ...,
    return_exceptions: bool,
) -> list[AnyStr | OSError]: ...
def readlink_many(
    paths: Iterable[Any], *, dir_fd: int | None = None, return_exceptions: bool = False
) -> list[Any]:
    """The target of each symbolic link, as str or bytes like its path."""
    taken = slices(_native.take_paths, paths, "paths")
    return gather(_native.readlink_slice, taken, return_exceptions, dir_fd)


@overload
def write_many(
    items: Iterable[tuple[AnyPath, "ReadableBuffer"]],
    *,
    dir_fd: int | None = ...,
    mode: int = ...,
    atomic: bool = ...,
    fsync: bool = ...,
    return_exceptions: Literal[False] = ...,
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
) -> list[int | OSError]: ...
def write_many(
    items: Iterable[tuple[AnyPath, "ReadableBuffer"]],
    *,
    dir_fd: int | None = None,
    mode: int = 0o666,
    atomic: bool = False,
    fsync: bool = False,
    return_exceptions: bool = False,
) -> list[Any]:
    """Write each (path, data) pair as Path.write_bytes() does, and return the sizes.

    A new file gets mode, less the umask. With atomic, a path has either all its old contents or
    all the new, and keeps its permissions. With fsync, each file and its directory are flushed.
    """
    if not 0 <= index(mode) <= 0o177777:
        raise ValueError(f"{mode:#o} is not a file mode")
    taken = checked_slices(_native.take_files, items, "items", pin)
    return gather(_native.write_slice, taken, return_exceptions, dir_fd, mode, atomic, fsync)


@overload
def unlink_many(
    paths: Iterable[AnyPath], *, dir_fd: int | None = ..., return_exceptions: Literal[False] = ...
) -> list[None]: ...
@overload
def unlink_many(
    paths: Iterable[AnyPath], *, dir_fd: int | None = ..., return_exceptions: bool
) -> list[OSError | None]: ...
def unlink_many(
    paths: Iterable[AnyPath], *, dir_fd: int | None = None, return_exceptions: bool = False
) -> list[Any]:
    """os.unlink() each path."""
    taken = checked_slices(_native.take_paths, paths, "paths")
    return gather(_native.unlink_slice, taken, return_exceptions, dir_fd)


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
    _owner, address, size = pin(data)
    encrypted = getattr(sys.modules.get("ssl"), "SSLSocket", None)

    def send_plain(plain: Iterable[Any]) -> tuple[list[Any], OSError | None]:
        results: list[Any] = []
        failures: list[OSError] = []
        taken = checked_slices(_native.take_sockets, plain, "sockets", encrypted)
        run_slices(_native.send_slice, taken, (results, failures), address, size)
        return results, failures[0] if failures else None

    return _transports.send(sockets, data, send_plain, return_exceptions)
