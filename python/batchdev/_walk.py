"""List a tree a directory at a time, with the lstat of each entry."""

import os
import sys
from collections.abc import Generator
from contextlib import closing
from typing import Any, AnyStr

from . import _audit, _native, _run
from ._native import ffi, lib
from ._slices import address_of
from ._stats import Stats
from ._trees import OnError, encode, os_error, require_callable

# A failed item is an OSError, but callers that pass over those should not need a cast.
_Stats = Stats[os.stat_result | Any]
_Listing = tuple[AnyStr, list[AnyStr], _Stats]
_Listings = Generator[_Listing[Any], None, None]


def walk(
    top: AnyStr | os.PathLike[AnyStr],
    *,
    topdown: bool = True,
    followlinks: bool = False,
    one_file_system: bool = False,
    onerror: OnError = None,
    threads: _run.Threads = 1,
) -> Generator[_Listing[AnyStr], None, None]:
    """Yield (dirpath, names, stats) for each directory in the tree, in the order of os.walk().

    `names` lists every entry, and `stats` holds the lstat of each, by its place or its name.
    Change `names` in place to skip directories or to order them; stats[name] stays right.

    `onerror` is called with each OSError. Without it, a `top` that can't be read raises, and a
    directory below it is passed over, as in os.fwalk(). With `followlinks`, a link that leads
    back to one of its own ancestors is such a failure, with ELOOP.
    """
    path = os.fspath(top)
    require_callable("onerror", onerror)
    count = _run.thread_count(threads)
    sys.audit("os.walk", top, topdown, onerror, followlinks)
    flags = lib.BATCHDEV_WALK_ONE_FILE_SYSTEM if one_file_system else 0
    flags |= lib.BATCHDEV_WALK_FOLLOW_LINKS if followlinks else 0
    state = ffi.gc(ffi.new("struct bdpy_walk *"), _free)
    state.as_bytes = isinstance(path, bytes)
    handle = ffi.addressof(state[0], "walk")
    _run.checked(lib.batchdev_walk_new(handle, lib.AT_FDCWD, encode(path), flags))
    listings = _top_down(state, path, onerror, count)
    return listings if topdown else _bottom_up(state, listings)


def _free(state: Any) -> None:
    lib.batchdev_walk_free(state.walk)


def _top_down(state: Any, top: str | bytes, onerror: OnError, threads: int) -> _Listings:
    address = address_of(state)
    listing = ffi.addressof(state[0], "listing")
    take_ready = _native.walk_ready_listing
    with state:
        if is_audited := _audit.hooked():
            sys.audit("os.scandir", top)
        while True:
            taken = take_ready(address)
            if taken is None:
                result = _run.call(lib.batchdev_walk_next, state.walk, listing, threads=threads)
                if not _run.checked(result):
                    return
                taken = _native.walk_listing(address)
                is_audited = is_audited or _audit.hooked()
            dirpath, names, records, troubled = taken
            listed = names.copy()
            if not troubled:
                stats: _Stats = Stats(records, {}, listed)
            elif listing.error:
                if onerror is not None:
                    onerror(os_error(-listing.error, dirpath))
                elif not listing.depth:
                    raise os_error(-listing.error, dirpath)
                continue
            else:
                stats = _stats_with_failures(dirpath, listed, records, onerror)
            yield dirpath, names, stats
            if is_audited or names != listed:
                closed = _native.walk_closed_names(address, listed)
                chosen = tuple(name for name in names if name not in closed)
                _native.walk_choose(address, chosen)
                for name in chosen if is_audited else ():
                    sys.audit("os.scandir", os.path.join(dirpath, name))


def _bottom_up(state: Any, listings: _Listings) -> _Listings:
    waiting: list[_Listing[Any]] = []
    with closing(listings):
        for dirpath, names, stats in listings:
            while len(waiting) > state.listing.depth:
                yield waiting.pop()
            waiting.append((dirpath, names, stats))
    while waiting:
        yield waiting.pop()


def _stats_with_failures(
    dirpath: AnyStr, names: list[AnyStr], records: bytes, onerror: OnError
) -> _Stats:
    errors = Stats(records).errno
    failed = {i: os.path.join(dirpath, name) for i, name in enumerate(names) if errors[i]}
    stats: _Stats = Stats(records, failed, names)
    if onerror is not None:
        for index, path in failed.items():
            onerror(os_error(errors[index], path))
    return stats
