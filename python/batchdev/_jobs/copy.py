"""Copy files."""

import errno
import os
import stat
import sys
from collections.abc import Iterable
from typing import Any, Literal, overload

from .. import _native
from .._core.inputs import AnyPath, announced, checked_input_batches, directory
from .._core.library import Threads
from .._core.lookahead import is_pure
from .._native import lib
from .results import Overwrites


def _is_same_file(source: AnyPath, destination: AnyPath, dir_fd: int | None) -> bool:
    inside = os.path.join(os.fsencode(destination), os.path.basename(os.fsencode(source)))
    try:
        found = os.stat(destination, dir_fd=dir_fd)
        if stat.S_ISDIR(found.st_mode):
            found = os.stat(inside, dir_fd=dir_fd)
        return os.path.samestat(os.stat(source, dir_fd=dir_fd), found)
    except OSError:
        return False


def failure(number: int, source: Any, destination: Any, dir_fd: int | None = None) -> OSError:
    """With the class that shutil would raise, and words that say more than the errno's."""
    # Few programs get here, and importing it takes as long as importing this package.
    import shutil

    kind, words = OSError, os.strerror(number)
    if number == errno.ENXIO:
        kind, words = shutil.SpecialFileError, "Can't copy to or from a FIFO, socket or device"
    elif number == errno.EINVAL and _is_same_file(source, destination, dir_fd):
        kind, words = shutil.SameFileError, "Can't copy a file onto itself"
    return kind(number, words, source, None, destination)


class _Copies(Overwrites):
    def __init__(self, keep_going: bool, dir_fd: int | None) -> None:
        super().__init__(keep_going)
        self._dir_fd = dir_fd

    def explained(self, error: OSError) -> OSError:
        return failure(error.errno or 0, error.filename, error.filename2, self._dir_fd)


def _announce(pair: tuple[AnyPath, AnyPath]) -> None:
    sys.audit("shutil.copyfile", *pair)
    sys.audit("open", pair[0], "r", os.O_RDONLY | os.O_CLOEXEC)
    sys.audit("open", pair[1], "w", os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_CLOEXEC)
    sys.audit("shutil.copystat", *pair)


@overload
def copy_many(
    pairs: Iterable[tuple[AnyPath, AnyPath]],
    *,
    dir_fd: int | None = ...,
    return_exceptions: Literal[False] = ...,
    threads: Threads = ...,
) -> list[None]: ...
@overload
def copy_many(
    pairs: Iterable[tuple[AnyPath, AnyPath]],
    *,
    dir_fd: int | None = ...,
    return_exceptions: bool,
    threads: Threads = ...,
) -> list[OSError | None]: ...
def copy_many(
    pairs: Iterable[tuple[AnyPath, AnyPath]],
    *,
    dir_fd: int | None = None,
    return_exceptions: bool = False,
    threads: Threads = "auto",
) -> list[Any]:
    """Copy each (src, dst) as shutil.copy2() does, and return None for each.

    Symbolic links are followed, and a dst that is a directory gets a file of the source's name.
    Relative paths start at `dir_fd`, if it is given. The outcome is a loop's at any number of
    `threads`, and "auto" leaves 16 pairs or fewer to one.

    No pair begins after one has failed. The OSError that is raised has the pair as `filename` and
    `filename2`, and the indexes of the pairs that were copied as `done`. With `return_exceptions`,
    every pair is tried, and each error takes its pair's place in the list.

    shutil.SameFileError means that the two are one file, and shutil.SpecialFileError that one is a
    FIFO, socket or device. A failure leaves no short copy, and a file that was there keeps its old
    contents unless it had to be written in place. If only the mode or the times are refused, that
    is an error too, but the copy is in place.

    Each pair raises the audit events shutil.copyfile, open for both paths, and shutil.copystat.
    """
    taken = checked_input_batches(_native.take_pairs, pairs, "pairs", ahead=is_pure)
    results = _Copies(return_exceptions, dir_fd)
    results.run(
        lib.batchdev_copy_many, (directory(dir_fd),), announced(taken, _announce), (), threads
    )
    if results.failures:
        return [error and results.explained(error) for error in results.values]
    return results.values
