"""Common jobs on many files, one call each."""

import os
import sys

from .. import _native
from .._core.inputs import AnyPath, audited, checked_input_batches, directory, input_batches, pin
from .._core.library import Threads
from .._core.lookahead import always, is_pure
from .._core.stats import Stats
from .._core.stdlib import Any, AnyStr, Callable, Iterable, Iterator, Literal, index, overload
from .._native import lib
from .results import Contents, Errors, Sizes, StatRecords, Texts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

# What audit hooks are told: the flags that open() gives them.
READ_FLAGS = os.O_RDONLY | os.O_CLOEXEC
WRITE_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_CLOEXEC


def _ahead(threads: Threads) -> Callable[[Iterator[Any]], bool]:
    """Asking for threads is asking for items to overlap."""
    return is_pure if threads == 1 else always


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
    """Return os.stat() of each path, as a Stats: a sequence that also has columns such as st_size.

    Relative paths start at dir_fd, if it is given. With follow_symlinks false, it is os.lstat().
    `threads` is the most to use, or "auto". Every path is tried and the first OSError is then
    raised, unless return_exceptions puts each in its item's place.
    """
    flags = 0 if follow_symlinks else lib.AT_SYMLINK_NOFOLLOW
    results, taken = StatRecords(), input_batches(_native.take_paths, paths, "paths")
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
    """Return the bytes of each file, read until a read gives none.

    A file of more than max_size bytes fails with EFBIG, and one that memory can't hold with ENOMEM.
    dir_fd, return_exceptions and errors are as for stat_many(). With threads="auto", FIFOs and
    devices are read one after another, and with a number they may be read at once.
    """
    limit = size_limit(max_size)
    taken = audited(input_batches(_native.take_paths, paths, "paths"), "open", "r", READ_FLAGS)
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
    """Return the target of each symbolic link, as str or bytes like its path.

    The other arguments and the errors are as for stat_many().
    """
    results, taken = Texts(), input_batches(_native.take_paths, paths, "paths")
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

    A new file gets `mode`, less the umask, and an old one keeps its permissions. With `fsync`, each
    file and then its directory are flushed. With `atomic`, a path has all its old contents or
    all the new: BATCHDEV_WRITE_ATOMIC in <batchdev/jobs.h> says what is handed on. With more than
    one thread, only paths that spell their directory alike stay in order.

    No item begins after one has failed. Its OSError is raised, and has in `done` the indexes of the
    items that were written. With return_exceptions, all are tried and each error takes its place.
    """
    if not 0 <= index(mode) <= 0o177777:
        raise ValueError(f"{mode:#o} is not a file mode")
    flags = lib.BATCHDEV_WRITE_ATOMIC if atomic else 0
    flags |= lib.BATCHDEV_WRITE_FSYNC if fsync else 0
    files = checked_input_batches(_native.take_files, items, "items", pin, ahead=_ahead(threads))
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
    """os.unlink() each path, and return None for each.

    With more than one thread, only paths that spell their directory alike stay in order. The other
    arguments and the errors are as for stat_many().
    """
    taken = checked_input_batches(_native.take_paths, paths, "paths", ahead=_ahead(threads))
    results, removed = Errors(), audited(taken, "os.remove", -1 if dir_fd is None else dir_fd)
    results.run(lib.batchdev_unlink_many, (directory(dir_fd),), removed, (), threads)
    return results.whole(return_exceptions)
