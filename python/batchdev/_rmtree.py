"""Remove a tree."""

import errno
import os
import sys
from collections.abc import Callable
from typing import Any

from . import _audit, _run
from ._native import lib
from ._slices import AnyPath, directory
from ._trees import Listener, encode, os_error, require_callable

OnExc = Callable[[Callable[..., Any], Any, OSError], object]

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
    *,
    onexc: OnExc | None = None,
    dir_fd: int | None = None,
    one_file_system: bool = False,
    threads: _run.Threads = 1,
) -> None:
    """Remove a directory and all that is in it, following no link.

    Everything that can be removed is; then the first failure is raised, unless `ignore_errors`.
    As in shutil.rmtree(), `onexc(function, path, error)` is instead told of each as it happens.
    `path` itself may not be a symbolic link, nor be "/", nor end in "." or "..".
    """
    top = os.fspath(path)
    require_callable("onexc", onexc)
    count = _run.thread_count(threads)
    sys.audit("shutil.rmtree", path, dir_fd)
    handler = None if ignore_errors else onexc
    failures: list[OSError] = []

    def hear(where: str | bytes, number: int, step: int) -> None:
        if not number:
            event = "os.rmdir" if step == lib.BD_STEP_RMDIR else "os.remove"
            sys.audit(event, where, -1 if dir_fd is None else dir_fd)
            return
        if not failures:
            failures.append(os_error(number, where))
        if handler is None:
            return
        # The library drops the top's final slashes.
        is_top = os.fsencode(top).startswith(os.fsencode(where))
        is_unopened = is_top and step == lib.BD_STEP_OPEN
        for name in _steps_at_top(where, number, dir_fd) if is_unopened else [_FUNCTIONS[step]]:
            function = os.path.islink if name == "islink" else getattr(os, name)
            _handle(handler, function, path if is_top else where, os_error(number, where))

    flags = lib.BATCHDEV_RMTREE_ONE_FILE_SYSTEM if one_file_system else 0
    flags |= lib.BD_RMTREE_MENDS if handler else 0
    flags |= lib.BD_RMTREE_ANNOUNCES if _audit.hooked() else 0
    arguments = directory(dir_fd), encode(top), flags, lib.bdpy_hear_step
    result = Listener(top, hear).call(lib.bd_rmtree, arguments, threads=count)
    if not failures or -result != failures[0].errno:
        _run.checked(result)
    elif not ignore_errors and handler is None:
        raise failures.pop()


def _steps_at_top(top: str | bytes, number: int, dir_fd: int | None) -> list[str]:
    """The functions that shutil.rmtree() blames when the top can't be opened."""
    try:
        os.readlink(encode(top), dir_fd=dir_fd)
    except OSError as error:
        if error.errno != errno.EINVAL:
            return ["lstat"]
        return ["scandir", "rmdir"] if number == errno.ENOTDIR else ["open"]
    return ["islink"]


def _handle(onexc: OnExc, function: Callable[..., Any], path: AnyPath, error: OSError) -> None:
    """A handler may end with a bare raise."""
    try:
        raise error
    except OSError:
        onexc(function, path, error)
