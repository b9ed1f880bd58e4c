"""Add up a tree."""

import os
import sys
from collections.abc import Iterable
from typing import NamedTuple

from . import _run
from ._native import ffi, lib
from ._slices import AnyPath
from ._trees import Failures, Listener, OnError, encode, patterns


class TreeSize(NamedTuple):
    """Sizes are in bytes, and include the directories' own. `files` counts all other kinds."""

    disk_usage: int
    apparent_size: int
    files: int
    directories: int


def tree_size(
    top: AnyPath,
    *,
    one_file_system: bool = False,
    exclude: Iterable[str | bytes] | None = None,
    onerror: OnError = None,
    threads: _run.Threads = "auto",
) -> TreeSize:
    """Measure `top` and all below it, as du does. A file with several links counts once.

    `exclude` holds glob patterns for the names to leave out. `onerror` is called with each
    OSError. Without it, the first is raised once all the rest has been measured.
    """
    path = os.fspath(top)
    failures = Failures(onerror)
    count = _run.thread_count(threads)
    excluded, _kept = patterns(exclude)
    sys.audit("os.walk", top, True, onerror, False)
    flags = lib.BATCHDEV_DU_ONE_FILE_SYSTEM if one_file_system else 0
    arguments = lib.AT_FDCWD, encode(path), flags, excluded, lib.bdpy_hear_failure
    size = ffi.new("struct batchdev_size *")
    listener = Listener(path, failures.add)
    failures.finish(listener.call(lib.batchdev_tree_size, arguments, size, threads=count))
    return TreeSize(
        size.bytes_high << 64 | size.bytes,
        size.apparent_bytes_high << 64 | size.apparent_bytes,
        size.files,
        size.directories,
    )
