"""Mirror a tree."""

import errno
import os
import sys
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from .._core import library
from .._core.inputs import AnyPath
from .._native import ffi, lib
from .arguments import Job, OnError, Patterns, Progress, callback, encode, require_callable

Change = Literal["copy", "update", "delete"]
OnChange = Callable[[Change, Any], object] | None

_CHANGES: dict[int, Change] = {
    lib.BATCHDEV_CHANGE_COPY: "copy",
    lib.BATCHDEV_CHANGE_UPDATE: "update",
    lib.BATCHDEV_CHANGE_DELETE: "delete",
}


class SyncResult(NamedTuple):
    """Entries of every kind, the top among them, and the sum of the sizes of the files copied."""

    copied: int
    updated: int
    deleted: int
    unchanged: int
    bytes: int


class _Sync(Job):
    onchange: Callable[[Change, Any], object]

    def error_at(self, path: str | bytes, number: int) -> OSError:
        words = ffi.string(lib.bd_sync_explain(-number, path == self.top)).decode()
        if number == errno.ENODATA and path == self.top:
            words += " (allow_empty=True allows that)"
        return OSError(number, words, path)


@callback
def bdpy_hear_change(context: Any, path: Any, change: int) -> int:
    job = ffi.from_handle(context)
    job.onchange(_CHANGES[change], job.decode(path))
    return 0


def sync(
    src: AnyPath,
    dst: AnyPath,
    *,
    delete: bool = False,
    allow_empty: bool = False,
    dir_fd: int | None = None,
    exclude: Patterns = None,
    gitignore: bool = False,
    checksum: bool = False,
    one_file_system: bool = False,
    dry_run: bool = False,
    onchange: OnChange = None,
    progress: Progress = None,
    onerror: OnError = None,
    threads: library.Threads = "auto",
) -> SyncResult:
    """Make the directory `dst` like the directory `src`, as `rsync -aHAXS src/ dst/` does.

    With `delete`, what `src` lacks is deleted after all copying, unless it is excluded. An empty
    `src` is then refused, unless `allow_empty`. With `checksum`, files of one size are compared by
    their contents, not their times. `onchange(change, path)` is told of each "copy", "update" and
    "delete", with a path relative to the tops. `dry_run` tells of them and makes none. Relative
    tops start at `dir_fd`.

    Everything that can be done is. Then the first failure is raised, unless `onerror` was there
    to be called with each.
    """
    require_callable("onchange", onchange)
    job = _Sync(src, dir_fd, exclude, one_file_system, onerror, threads, gitignore, progress)
    destination = encode(os.fspath(dst))
    settings = ffi.new("struct batchdev_sync_settings *")
    settings.flags |= lib.BATCHDEV_SYNC_DELETE if delete else 0
    settings.flags |= lib.BATCHDEV_SYNC_ALLOW_EMPTY if allow_empty else 0
    settings.flags |= lib.BATCHDEV_SYNC_CHECKSUM if checksum else 0
    settings.flags |= lib.BATCHDEV_SYNC_DRY_RUN if dry_run else 0
    if onchange is not None:
        job.onchange, settings.on_change = onchange, lib.bdpy_hear_change
    sys.audit("os.walk", src, True, onerror, False)
    if not dry_run:
        sys.audit("shutil.copytree", src, dst)
        if delete:
            sys.audit("shutil.rmtree", dst, dir_fd)

    def run(start: int, source: bytes, *rest: Any) -> int:
        settings.filter, settings.on_failure, settings.context, options = rest
        result: int = lib.batchdev_sync(start, source, destination, settings, counts, options)
        return result

    counts = ffi.new("struct batchdev_sync_counts *")
    job.run(run, ())
    return SyncResult(*(getattr(counts, name) for name in SyncResult._fields))
