"""Jobs that make or change names, modes and times.

Items may depend on each other, so these jobs use threads only where that can't alter the outcome.
"""

import os
import sys
from collections.abc import Callable, Iterable
from operator import index
from pathlib import PurePath
from typing import Any

from .. import _native
from .._core.inputs import AnyPath, InputBatch, announced, audited, checked_input_batches, directory
from .._core.library import Threads
from .._core.lookahead import is_pure, never
from .._native import lib
from .results import Errors, Overwrites

Outcomes = list[OSError | None]
_PARENT_MODE = 0o777
_RENAME_NOREPLACE = 1


def _told(dir_fd: int | None) -> int:
    """What an audit event has for a dir_fd."""
    return -1 if dir_fd is None else dir_fd


def _change(
    function: Callable[..., int],
    dir_fds: tuple[int | None, ...],
    taken: Iterable[InputBatch],
    after: tuple[int, ...],
    threads: Threads,
) -> Errors:
    results = Errors()
    results.run(function, tuple(map(directory, dir_fds)), taken, after, threads)
    return results


def link_many(
    pairs: Iterable[tuple[AnyPath, AnyPath]],
    *,
    src_dir_fd: int | None = None,
    dst_dir_fd: int | None = None,
    follow_symlinks: bool = False,
    return_exceptions: bool = False,
    threads: Threads = "auto",
) -> Outcomes:
    """os.link() each (src, dst). A src that is a symbolic link is itself linked, by default.

    Returns None for each. Every item is tried and the first OSError is then raised, unless
    return_exceptions puts each in its item's place.
    """
    flags = lib.AT_SYMLINK_FOLLOW if follow_symlinks else 0
    checked = checked_input_batches(_native.take_pairs, pairs, "pairs", ahead=is_pure)
    taken = audited(checked, "os.link", _told(src_dir_fd), _told(dst_dir_fd))
    dir_fds = src_dir_fd, dst_dir_fd
    results = _change(lib.batchdev_link_many, dir_fds, taken, (flags,), threads)
    return results.whole(return_exceptions)


def symlink_many(
    pairs: Iterable[tuple[AnyPath, AnyPath]],
    *,
    dir_fd: int | None = None,
    return_exceptions: bool = False,
    threads: Threads = "auto",
) -> Outcomes:
    """os.symlink() each (src, dst): make dst a symbolic link whose target is src.

    Returns None for each. Every item is tried and the first OSError is then raised, unless
    return_exceptions puts each in its item's place.
    """
    checked = checked_input_batches(_native.take_pairs, pairs, "pairs")
    taken = audited(checked, "os.symlink", _told(dir_fd))
    results = _change(lib.batchdev_symlink_many, (dir_fd,), taken, (), threads)
    return results.whole(return_exceptions)


def rename_many(
    pairs: Iterable[tuple[AnyPath, AnyPath]],
    *,
    src_dir_fd: int | None = None,
    dst_dir_fd: int | None = None,
    replace: bool = True,
    return_exceptions: bool = False,
    threads: Threads = "auto",
) -> Outcomes:
    """os.rename() each (src, dst), in order, and return None for each.

    With `replace` false, a dst that exists is a FileExistsError, and a file system that can't
    promise that gives EINVAL. An iterator's next item is taken only once the last is done.

    No item begins after one has failed. Its OSError is raised, and has in `done` the indexes of the
    items that were renamed. With return_exceptions, all are tried and each error takes its place.
    """
    flags = 0 if replace else _RENAME_NOREPLACE
    checked = checked_input_batches(_native.take_pairs, pairs, "pairs", ahead=never)
    taken = audited(checked, "os.rename", _told(src_dir_fd), _told(dst_dir_fd))
    results, dir_fds = Overwrites(return_exceptions), (directory(src_dir_fd), directory(dst_dir_fd))
    results.run(lib.batchdev_rename_many, dir_fds, taken, (flags,), threads)
    return results.whole(return_exceptions)


def chmod_many(
    items: Iterable[tuple[AnyPath, int]],
    *,
    dir_fd: int | None = None,
    return_exceptions: bool = False,
    threads: Threads = "auto",
) -> Outcomes:
    """os.chmod() each (path, mode), in order.

    Returns None for each. Every item is tried and the first OSError is then raised, unless
    return_exceptions puts each in its item's place.
    """
    checked = checked_input_batches(_native.take_modes, items, "items")
    taken = audited(checked, "os.chmod", _told(dir_fd))
    results = _change(lib.batchdev_chmod_many, (dir_fd,), taken, (), threads)
    return results.whole(return_exceptions)


def utime_many(
    items: Iterable[tuple[AnyPath, tuple[float, float] | None]],
    *,
    ns: bool = False,
    dir_fd: int | None = None,
    follow_symlinks: bool = True,
    return_exceptions: bool = False,
    threads: Threads = "auto",
) -> Outcomes:
    """os.utime() each (path, times), in order.

    times is None for now, or (atime, mtime): in seconds, or with `ns` in whole nanoseconds.

    Returns None for each. Every item is tried and the first OSError is then raised, unless
    return_exceptions puts each in its item's place.
    """

    def announce(item: tuple[Any, Any]) -> None:
        path, times = item
        sys.audit("os.utime", path, *((None, times) if ns else (times, None)), _told(dir_fd))

    flags = 0 if follow_symlinks else lib.AT_SYMLINK_NOFOLLOW
    taken = announced(checked_input_batches(_native.take_times, items, "items", bool(ns)), announce)
    results = _change(lib.batchdev_utime_many, (dir_fd,), taken, (flags,), threads)
    return results.whole(return_exceptions)


def mkdir_many(
    paths: Iterable[AnyPath],
    *,
    mode: int = 0o777,
    parents: bool = False,
    exist_ok: bool = False,
    dir_fd: int | None = None,
    return_exceptions: bool = False,
    threads: Threads = "auto",
) -> Outcomes:
    """Make each directory as Path.mkdir() does. Missing parents get 0o777, less the umask.

    Returns None for each. Every item is tried and the first OSError is then raised, unless
    return_exceptions puts each in its item's place.
    """

    def announce(path: str | bytes) -> None:
        sys.audit("os.mkdir", path, mode, _told(dir_fd))
        for parent in PurePath(os.fsdecode(path)).parents if parents else ():
            if os.access(parent, os.F_OK, dir_fd=dir_fd):
                break
            name = bytes(parent) if isinstance(path, bytes) else str(parent)
            sys.audit("os.mkdir", name, _PARENT_MODE, _told(dir_fd))

    if not 0 <= (mode := index(mode)) <= 0o177777:
        raise ValueError(f"{mode:#o} is not a file mode")
    flags = lib.BATCHDEV_MKDIR_PARENTS if parents else 0
    flags |= lib.BATCHDEV_MKDIR_EXIST_OK if exist_ok else 0
    taken = announced(checked_input_batches(_native.take_paths, paths, "paths"), announce)
    results = _change(lib.batchdev_mkdir_many, (dir_fd,), taken, (mode, flags), threads)
    return results.whole(return_exceptions)
