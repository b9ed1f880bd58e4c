"""Walk or remove a directory tree."""

import os
from collections.abc import Callable, Generator
from typing import Any, AnyStr

from . import _native, _run
from ._native import ffi, lib
from ._stats import Stats

# A failed item is an OSError, but callers that pass over those should not need a cast.
_Stats = Stats[os.stat_result | Any]
_Listing = tuple[AnyStr, list[AnyStr], _Stats]


def _encode(path: str | bytes) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("embedded null byte")
    return encoded


def walk(
    top: AnyStr | os.PathLike[AnyStr],
    *,
    one_file_system: bool = False,
    onerror: Callable[[OSError], object] | None = None,
) -> Generator[_Listing[AnyStr], None, None]:
    """Yield (dirpath, names, stats) for each directory from `top` down, following no link below it.

    `names` lists every entry, and `stats` holds the lstat of each. Change `names` in place to
    skip directories or to order them; `stats` still describes the list as it was yielded.

    `onerror` is called with each OSError. Without it, a `top` that can't be read raises, and a
    directory below it is passed over, as in os.fwalk().
    """
    path = os.fspath(top)
    if onerror is not None and not callable(onerror):
        raise TypeError(f"onerror must be callable or None, not {type(onerror).__name__}")
    flags = lib.BATCHDEV_WALK_ONE_FILE_SYSTEM if one_file_system else 0
    state = ffi.gc(ffi.new("struct bdpy_walk *"), lib.bdpy_walk_end)
    state.as_bytes = isinstance(path, bytes)
    handle = ffi.addressof(state[0], "walk")
    _run.checked(lib.batchdev_walk_new(handle, lib.AT_FDCWD, _encode(path), flags))
    return _listings(state, onerror)


def _listings(
    state: Any, onerror: Callable[[OSError], object] | None
) -> Generator[_Listing[Any], None, None]:
    address = int(ffi.cast("uintptr_t", state))
    take = _native.walk_take
    with state:
        while True:
            taken = take(address)
            if taken is None:
                if not _run.checked(_run.call(lib.bdpy_walk_read, state)):
                    return
                continue
            dirpath, names, records, troubled = taken
            if not troubled:
                stats: _Stats = Stats(records)
            elif error := -state.listing.error:
                failure = OSError(error, os.strerror(error), dirpath)
                if onerror is not None:
                    onerror(failure)
                elif not state.listing.depth:
                    raise failure
                continue
            else:
                stats = _stats_with_failures(dirpath, names, records, onerror)
            listed = names.copy()
            yield dirpath, names, stats
            if names != listed:
                closed = _native.walk_closed_names(address, listed)
                _native.walk_choose(address, tuple(name for name in names if name not in closed))


def _stats_with_failures(
    dirpath: AnyStr,
    names: list[AnyStr],
    records: bytes,
    onerror: Callable[[OSError], object] | None,
) -> _Stats:
    errors = Stats(records).errno
    failed = {i: os.path.join(dirpath, name) for i, name in enumerate(names) if errors[i]}
    stats: _Stats = Stats(records, failed)
    if onerror is not None:
        for index in failed:
            onerror(OSError(errors[index], os.strerror(errors[index]), failed[index]))
    return stats


def rmtree(path: str | bytes | os.PathLike[str] | os.PathLike[bytes]) -> None:
    """Remove a directory and all that is in it, following no link.

    Everything that can be removed is; then the first failure is raised. `path` itself may not
    be a symbolic link, nor be "/", nor end in "." or "..".
    """
    path = os.fspath(path)
    with ffi.gc(ffi.new("struct bdpy_failure *"), lib.bdpy_failure_end) as first:
        result = _run.call(lib.bdpy_rmtree, _encode(path), first)
        if first.path and result == first.error:
            where = ffi.string(first.path)
            filename = where if isinstance(path, bytes) else os.fsdecode(where)
            raise OSError(-result, os.strerror(-result), filename)
        _run.checked(result)
