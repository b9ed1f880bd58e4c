"""Add up a tree."""

import sys
from typing import NamedTuple

from .._core import library
from .._core.inputs import AnyPath
from .._native import ffi, lib
from .arguments import Job, OnError, Patterns, Progress


class TreeSize(NamedTuple):
    """Sizes are in bytes, and include the directories' own. `files` counts all other kinds."""

    disk_usage: int
    apparent_size: int
    files: int
    directories: int


def tree_size(
    top: AnyPath,
    *,
    dir_fd: int | None = None,
    exclude: Patterns = None,
    gitignore: bool = False,
    one_file_system: bool = False,
    progress: Progress = None,
    onerror: OnError = None,
    threads: library.Threads = "auto",
) -> TreeSize:
    """Measure `top` and all below it, as du does. A file with several links counts once.

    A relative `top` starts at `dir_fd`. What matches a pattern in `exclude` is left out, with all
    below it. With `gitignore`, so is what git would ignore, and with `one_file_system`, whatever is
    on another file system than `top`.

    `onerror` is called with each OSError. Without it, the first is raised in place of the result.
    `progress(entries, apparent_size)` is called five times a second, and at the end.
    """
    job = Job(top, dir_fd, exclude, one_file_system, onerror, threads, gitignore, progress)
    sys.audit("os.walk", top, True, onerror, False)
    size = ffi.new("struct batchdev_size *")
    job.run(lib.batchdev_tree_size, (), size)
    return TreeSize(
        size.bytes_high << 64 | size.bytes,
        size.apparent_bytes_high << 64 | size.apparent_bytes,
        size.files,
        size.directories,
    )
