"""Copy files and trees."""

import errno
import os
import sys
from collections.abc import Iterable
from typing import Any, Literal, TypeVar, overload

from . import _native, _run
from ._native import lib
from ._results import Errors
from ._run import Threads
from ._slices import AnyPath, announced, checked_slices
from ._trees import Listener, OnError, encode, patterns, require_callable

Destination = TypeVar("Destination", bound=AnyPath)


def _is_same_file(source: AnyPath, destination: AnyPath) -> bool:
    inside = os.path.join(os.fsencode(destination), os.path.basename(os.fsencode(source)))
    try:
        return os.path.samefile(source, inside if os.path.isdir(destination) else destination)
    except OSError:
        return False


def _failure(number: int, source: Any, destination: Any) -> OSError:
    """With the class that shutil would raise, and words that say more than the errno's."""
    # Few programs get here, and importing it takes as long as importing this package.
    import shutil

    kind, words = OSError, os.strerror(number)
    if number == errno.ENXIO:
        kind, words = shutil.SpecialFileError, "Can't copy to or from a FIFO, socket or device"
    elif number == errno.EINVAL and _is_same_file(source, destination):
        kind, words = shutil.SameFileError, "Can't copy a file onto itself"
    return kind(number, words, source, None, destination)


def _explained(error: OSError) -> OSError:
    return _failure(error.errno or 0, error.filename, error.filename2)


def _announce(pair: tuple[AnyPath, AnyPath]) -> None:
    sys.audit("shutil.copyfile", *pair)
    sys.audit("open", pair[0], "r", os.O_RDONLY | os.O_CLOEXEC)
    sys.audit("open", pair[1], "w", os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_CLOEXEC)
    sys.audit("shutil.copystat", *pair)


@overload
def copy_many(
    pairs: Iterable[tuple[AnyPath, AnyPath]],
    *,
    return_exceptions: Literal[False] = ...,
    threads: Threads = ...,
) -> list[None]: ...
@overload
def copy_many(
    pairs: Iterable[tuple[AnyPath, AnyPath]], *, return_exceptions: bool, threads: Threads = ...
) -> list[OSError | None]: ...
def copy_many(
    pairs: Iterable[tuple[AnyPath, AnyPath]],
    *,
    return_exceptions: bool = False,
    threads: Threads = "auto",
) -> list[Any]:
    """shutil.copy2() each (src, dst). A copy that is left short is removed."""
    taken = announced(checked_slices(_native.take_pairs, pairs, "pairs"), _announce)
    results = Errors()
    results.run(lib.batchdev_copy_many, (lib.AT_FDCWD,), taken, (), threads)
    if results.failures and return_exceptions:
        return [error and _explained(error) for error in results.values]
    if results.failures:
        raise _explained(results.failures[0])
    return results.values


def copytree(
    src: AnyPath,
    dst: Destination,
    *,
    symlinks: bool = False,
    exclude: Iterable[str | bytes] | None = None,
    dirs_exist_ok: bool = False,
    link: bool = False,
    onerror: OnError = None,
    threads: Threads = "auto",
) -> Destination:
    """Copy a directory and all that is in it, as shutil.copytree() does, and return `dst`.

    Names that match a pattern in `exclude` are left out. With `link`, a file is copied only if
    no hard link to it can be made. Everything that can be copied is; then the failure whose path
    sorts first is raised, unless `onerror` was there to be called with each.
    """
    given: tuple[AnyPath, AnyPath] = src, dst
    source, destination = os.fspath(given[0]), os.fspath(given[1])
    tops = encode(source), encode(destination)
    require_callable("onerror", onerror)
    count = _run.thread_count(threads)
    excluded, _kept = patterns(exclude)
    sys.audit("shutil.copytree", src, dst)
    numbers: set[int] = set()
    first: list[tuple[Any, int]] = []

    def failure_at(path: str | bytes, number: int) -> OSError:
        below = os.fsencode(path)[len(tops[0]) :].lstrip(b"/")
        if number == errno.EINVAL and not below:
            return OSError(number, "Can't copy a directory into itself", path, None, destination)
        twin = os.path.join(tops[1], below) if below else tops[1]
        return _failure(number, path, twin if isinstance(destination, bytes) else os.fsdecode(twin))

    def hear(path: str | bytes, number: int) -> None:
        numbers.add(number)
        if onerror is None:
            first[:] = [min([*first, (path, number)])]
        else:
            onerror(failure_at(path, number))

    flags = lib.BATCHDEV_COPYTREE_SYMLINKS if symlinks else 0
    flags |= lib.BATCHDEV_COPYTREE_DIRS_EXIST_OK if dirs_exist_ok else 0
    flags |= lib.BATCHDEV_COPYTREE_LINK if link else 0
    arguments = lib.AT_FDCWD, *tops, flags, excluded, lib.bdpy_hear_failure
    result = Listener(source, hear).call(lib.batchdev_copytree, arguments, threads=count)
    if -result not in numbers:
        _run.checked(result)
    if first:
        raise failure_at(*first[0])
    return dst
