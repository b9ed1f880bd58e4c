"""Remove a tree."""

import errno
import os
import sys
from collections.abc import Callable
from typing import Any

from .._core import library
from .._core.inputs import AnyPath
from .._native import audit_hooked, ffi, lib
from .arguments import Job, OnError, Patterns, Progress, encode, require_callable

OnExc = Callable[[Callable[..., Any], Any, OSError], object]
ShutilOnError = Callable[[Callable[..., Any], Any, Any], object]

# The name in os of the function that would have taken each step.
_FUNCTIONS = {
    lib.BD_STEP_OPEN: "open",
    lib.BD_STEP_LIST: "scandir",
    lib.BD_STEP_UNLINK: "unlink",
    lib.BD_STEP_RMDIR: "rmdir",
}


def rmtree(
    path: AnyPath,
    ignore_errors: bool = False,
    onerror: OnError | ShutilOnError = None,
    *,
    onexc: OnExc | None = None,
    dir_fd: int | None = None,
    exclude: Patterns = None,
    one_file_system: bool = False,
    progress: Progress = None,
    threads: library.Threads = "auto",
) -> None:
    """Remove a directory and all that is in it, following no link.

    `path` may not be a symbolic link, nor be "/", nor end in "." or "..". If relative, it starts at
    `dir_fd`. Entries that match `exclude` stay, and so do the directories above them. With
    `one_file_system`, a directory on another file system is left alone, and fails with EXDEV.

    Everything that can be removed is, and then the first OSError is raised, unless `ignore_errors`
    is set or a handler was told of each. That is `onexc(function, path, error)`, or
    `onerror(function, path, exc_info)` if it can take three arguments, or else `onerror(error)`.
    `progress(entries, 0)` is called five times a second, and at the end.
    """
    require_callable("onexc", onexc)
    handler: Any = onerror
    job = _Removal(path, dir_fd, exclude, one_file_system, handler, threads, progress=progress)
    job.step = ffi.new("int *")
    if ignore_errors:
        job.onerror = lambda _: None
    elif onexc is None and onerror is not None and _takes_three(onerror):
        job.onexc = lambda function, where, _: handler(function, where, sys.exc_info())
    else:
        job.onexc = onexc
    sys.audit("shutil.rmtree", path, dir_fd)
    flags = lib.BD_RMTREE_MENDS if not ignore_errors and (onexc, onerror) != (None, None) else 0
    if audit_hooked():
        flags |= lib.BD_RMTREE_ANNOUNCES
        job.threads = 1
    job.run(lib.bd_rmtree, (), flags, job.step)


class _Removal(Job):
    step: Any
    onexc: OnExc | None = None

    def fail(self, path: str | bytes, number: int) -> None:
        if number:
            super().fail(path, number)
        else:
            event = "os.rmdir" if self.step[0] == lib.BD_STEP_RMDIR else "os.remove"
            sys.audit(event, path, -1 if self.dir_fd is None else self.dir_fd)

    def handle(self, path: str | bytes, number: int) -> None:
        if self.onexc is None:
            super().handle(path, number)
            return
        # The library drops the top's final slashes.
        is_top = self.place[1].startswith(os.fsencode(path))
        names = [_FUNCTIONS[self.step[0]]]
        if is_top and names == ["open"]:
            names = _steps_at_top(path, number, self.dir_fd)
        for name in names:
            function = os.path.islink if name == "islink" else getattr(os, name)
            # A handler may end with a bare raise.
            try:
                raise self.error_at(path, number)
            except OSError as error:
                self.onexc(function, self.given if is_top else path, error)


def _takes_three(handler: Callable[..., object]) -> bool:
    # Few programs get here, and it is slow to import.
    import inspect

    try:
        inspect.signature(handler).bind(None, None, None)
    except (TypeError, ValueError):
        return False
    return True


def _steps_at_top(top: str | bytes, number: int, dir_fd: int | None) -> list[str]:
    """The functions that shutil.rmtree() blames when the top can't be opened."""
    try:
        os.readlink(encode(top), dir_fd=dir_fd)
    except OSError as error:
        if error.errno != errno.EINVAL:
            return ["lstat"]
        return ["scandir", "rmdir"] if number == errno.ENOTDIR else ["open"]
    return ["islink"]
