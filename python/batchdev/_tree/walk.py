"""List a tree a directory at a time, with the lstat of each entry."""

import os
import sys
from collections.abc import Generator
from typing import Any, AnyStr, Literal, overload

from .. import _native
from .._core import library
from .._core.inputs import address_of
from .._core.reports import open_reports, record
from .._core.stats import Stats
from .._native import audit_hooked, ffi, lib
from .arguments import Job, OnError, Patterns

# A failed item is an OSError, but callers that pass over those should not need a cast.
_Stats = Stats[os.stat_result | Any]
_Listing = tuple[AnyStr, list[AnyStr], _Stats]
_Listings = Generator[tuple[Any, list[Any], Any], None, None]


@overload
def walk(
    top: AnyStr | os.PathLike[AnyStr],
    *,
    topdown: bool = ...,
    followlinks: bool = ...,
    stat: Literal[True] = ...,
    dir_fd: int | None = ...,
    exclude: Patterns = ...,
    gitignore: bool = ...,
    one_file_system: bool = ...,
    onerror: OnError = ...,
    threads: library.Threads = ...,
) -> Generator[_Listing[AnyStr], None, None]: ...
@overload
def walk(
    top: AnyStr | os.PathLike[AnyStr],
    *,
    topdown: bool = ...,
    followlinks: bool = ...,
    stat: bool,
    dir_fd: int | None = ...,
    exclude: Patterns = ...,
    gitignore: bool = ...,
    one_file_system: bool = ...,
    onerror: OnError = ...,
    threads: library.Threads = ...,
) -> Generator[tuple[AnyStr, list[AnyStr], _Stats | None], None, None]: ...
def walk(
    top: AnyStr | os.PathLike[AnyStr],
    *,
    topdown: bool = True,
    followlinks: bool = False,
    stat: bool = True,
    dir_fd: int | None = None,
    exclude: Patterns = None,
    gitignore: bool = False,
    one_file_system: bool = False,
    onerror: OnError = None,
    threads: library.Threads = 1,
) -> _Listings:
    """Yield (dirpath, names, stats) for each directory in the tree, in the order of os.walk().

    `names` lists every entry, and `stats` holds the lstat of each, by its place or its name.
    Change `names` in place to skip directories or to order them; stats[name] stays right.
    With stat=False no stats are made, and `stats` is None.

    What matches a pattern in `exclude` is left out, and with `gitignore` so is what git would
    ignore. With `one_file_system`, a mount point is listed but not entered. A relative `top` starts
    at `dir_fd`, which must stay open, or else at the directory that is current now. `threads` share
    only the stats of large directories.

    `onerror` is called with each OSError. Without it, the first is raised after the last
    directory. With `followlinks`, a link that leads back to its own ancestor fails with ELOOP.
    """
    job = Job(top, dir_fd, exclude, one_file_system, onerror, threads, gitignore)
    sys.audit("os.walk", top, topdown, onerror, followlinks)
    walker = _Walker(job, lib.BATCHDEV_WALK_FOLLOW_LINKS if followlinks else 0, bool(stat))
    return _top_down(walker) if topdown else _bottom_up(walker)


# No `try` or `with` in these two: it would run in their destructor, and swallow a Ctrl-C.
def _top_down(walker: "_Walker") -> _Listings:
    while (listing := walker.next_listing(True)) is not None:
        if listing:
            yield listing


def _bottom_up(walker: "_Walker") -> _Listings:
    waiting: list[_Listing[Any]] = []
    while (listing := walker.next_listing(False)) is not None:
        if listing:
            waiting.append(listing)
        while len(waiting) > walker.next_depth:
            yield waiting.pop()


class _Walker:
    """Owns the library's walk. Dropping it frees that."""

    def __init__(self, job: Job, flags: int, wants_stats: bool) -> None:
        self._job = job
        self._state = state = ffi.gc(ffi.new("struct bdpy_walk *"), lib.bdpy_free_walk)
        handle = ffi.addressof(state[0], "walk")
        library.checked(lib.batchdev_walk_new(handle, *job.place, flags))
        lib.bd_walk_give_all(state.walk)
        library.checked(lib.batchdev_walk_filter(state.walk, job.filter))
        state.as_bytes, state.run.options.threads = job.as_bytes, job.threads
        state.wants_stats = self._wants_stats = wants_stats
        if not wants_stats:
            lib.bd_walk_omit_stats(state.walk)
        self._address = address_of(state)
        # The latest directory, its names as the program has left them, and as they were listed.
        self._latest: tuple[Any, list[Any], list[Any]] | None = None
        self._has_begun = False
        self.next_depth = 0

    def next_listing(self, may_choose: bool) -> _Listing[Any] | tuple[()] | None:
        """Try one more directory. Returns () if it can't be listed, and None at the end."""
        try:
            if (latest := self._latest) and (latest[1] != latest[2] or audit_hooked()):
                self._choose(*latest)
            taken = _native.walk_next(self._address) if self._has_begun else None
            if open_reports.get():
                record(self._state.run.report)
            if taken is None and (taken := self._begin_or_end()) is None:
                return None
            records: Any
            dirpath, names, records, has_failures = taken
            listed = names.copy()
            failed = self._report(dirpath, listed, records) if has_failures else {}
            if may_choose:
                self._latest = dirpath, names, listed
            else:
                self._choose(dirpath, names, listed)
                self.next_depth = library.checked(lib.bd_walk_next_depth(self._state.walk))
            if failed is None:
                return ()
            stats: Any = Stats(records, failed, listed) if self._wants_stats else None
            return dirpath, names, stats
        except BaseException:
            # The traceback keeps this object, but must not keep its descriptors.
            ffi.release(self._state)
            raise

    def _begin_or_end(self) -> Any:
        if not self._has_begun and audit_hooked():
            sys.audit("os.scandir", self._job.top)
        self._has_begun = True
        self._state.run.options.backend = library.choose(None)
        arguments = self._state.walk, ffi.addressof(self._state[0], "listing")
        result = library.call(lib.batchdev_walk_next, *arguments, threads=self._job.threads)
        if result > 0:
            return _native.walk_listing(self._address)
        self._job.finish(result)
        return None

    def _choose(self, dirpath: AnyStr, names: list[AnyStr], listed: list[AnyStr]) -> None:
        is_audited = audit_hooked()
        if is_audited or names != listed:
            closed = _native.walk_closed_names(self._address, listed)
            chosen = tuple(name for name in names if name not in closed)
            _native.walk_choose(self._address, chosen)
            for name in chosen if is_audited else ():
                sys.audit("os.scandir", os.path.join(dirpath, name))

    def _report(
        self, dirpath: AnyStr, names: list[AnyStr], records: bytes
    ) -> dict[int, Any] | None:
        """Return the path of each entry whose lstat failed, or None if there is no listing."""
        if error := self._state.listing.error:
            if error < 0:
                self._job.fail(self._job.decode(self._state.listing.failed_path), -error)
            return None
        errors = Stats(records).errno
        failed = {i: os.path.join(dirpath, name) for i, name in enumerate(names) if errors[i]}
        for index, path in failed.items():
            self._job.fail(path, errors[index])
        return failed
