"""Copy a tree."""

import errno
import os
import sys
from collections.abc import Callable, Container
from functools import cache
from typing import Any, TypeVar

from .._core.inputs import AnyPath
from .._core.library import Threads
from .._jobs.copy import failure
from .._native import ffi, lib
from .arguments import Job, OnError, Patterns, Progress, callback, encode, require_callable

Destination = TypeVar("Destination", bound=AnyPath)
Ignore = Callable[[Any, list[Any]], Container[Any]] | None


def copytree(
    src: AnyPath,
    dst: Destination,
    symlinks: bool = False,
    ignore: Ignore = None,
    copy_function: Callable[[Any, Any], object] | None = None,
    ignore_dangling_symlinks: bool = False,
    dirs_exist_ok: bool = False,
    *,
    link: bool = False,
    dir_fd: int | None = None,
    exclude: Patterns = None,
    gitignore: bool = False,
    one_file_system: bool = False,
    progress: Progress = None,
    onerror: OnError = None,
    threads: Threads = "auto",
) -> Destination:
    """Copy a directory and all that is in it, and return `dst`.

    The positional arguments are those of shutil.copytree(). A `copy_function` other than
    shutil.copy2 leaves the job to shutil, and is a TypeError with any keyword but `threads`.

    With `link`, a file is copied only if no hard link to it can be made. Relative paths start at
    `dir_fd`. What matches a pattern in `exclude` is left out, with all below it, and with
    `gitignore` so is what git would ignore. With `one_file_system`, a mount point is copied empty.

    Everything that can be copied is. `onerror` is called with each OSError. Without it, the one
    whose path sorts first is raised, as a shutil.Error too: its args[0] has (src, dst, reason) for
    each. The audit event shutil.copytree is raised once, and none for the entries.
    `progress(entries, bytes)` is called five times a second, and at the end.
    """
    require_callable("ignore", ignore)
    job = _Copy(src, dir_fd, exclude, one_file_system, onerror, threads, gitignore, progress)
    given: AnyPath = dst
    job.destination, job.ignore, job.failures = os.fspath(given), ignore, []
    destination = encode(job.destination)
    if copy_function is not None:
        import shutil

        if copy_function is not shutil.copy2:
            ours = dir_fd, exclude, progress, onerror
            if link or gitignore or one_file_system or ours != (None,) * 4:
                raise TypeError("a copy_function goes only with the arguments of shutil.copytree()")
            theirs: Any = src, dst, symlinks, ignore, copy_function, ignore_dangling_symlinks
            theirs += (dirs_exist_ok,)
            shutil.copytree(*theirs)
            return dst
    sys.audit("shutil.copytree", src, dst)
    flags = lib.BATCHDEV_COPYTREE_SYMLINKS if symlinks else 0
    flags |= lib.BATCHDEV_COPYTREE_DIRS_EXIST_OK if dirs_exist_ok else 0
    flags |= lib.BATCHDEV_COPYTREE_LINK if link else 0
    flags |= lib.BATCHDEV_COPYTREE_SKIP_DANGLING if ignore_dangling_symlinks else 0
    job.run(lib.bd_copytree, (destination, flags), ffi.NULL if ignore is None else lib.bdpy_ignore)
    if job.failures:
        raise _error_for_all([job.error_at(*each) for each in sorted(job.failures)])
    return dst


class _Copy(Job):
    destination: str | bytes
    ignore: Ignore
    failures: list[tuple[Any, int]]

    def handle(self, path: str | bytes, number: int) -> None:
        if self.onerror is None:
            self.failures.append((path, number))
        else:
            self.onerror(self.error_at(path, number))

    def error_at(self, path: str | bytes, number: int) -> OSError:
        top = self.destination
        # One of git's files, which may be anywhere.
        if not os.fsencode(path).startswith(self.place[1]):
            return super().error_at(path, number)
        below = os.fsencode(path)[len(self.place[1]) :].lstrip(b"/")
        if number == errno.EINVAL and not below:
            return OSError(number, "Can't copy a directory into itself", path, None, top)
        twin = os.path.join(os.fsencode(top), below) if below else os.fsencode(top)
        return failure(
            number, path, twin if isinstance(top, bytes) else os.fsdecode(twin), self.dir_fd
        )


@callback
def bdpy_ignore(context: Any, path: Any, names: Any, count: int) -> int:
    job = ffi.from_handle(context)
    listed = [job.decode(names[index]) for index in range(count)]
    ignored = job.ignore(job.decode(path), listed.copy())
    for index, name in enumerate(listed):
        if name in ignored:
            names[index] = ffi.NULL
    return 0


def _error_for_all(errors: list[OSError]) -> OSError:
    first = errors[0]
    kind: Any = type(first)
    error = _also_shutil_error(kind)(
        first.errno, first.strerror, first.filename, None, first.filename2
    )
    error.args = ([(each.filename, each.filename2, str(each)) for each in errors],)
    error._errors = errors
    return error  # type: ignore[no-any-return]


@cache
def _also_shutil_error(kind: type[OSError]) -> Any:
    import shutil

    bases: Any = (shutil.Error,) if kind is OSError else dict.fromkeys((kind, shutil.Error))
    # Pickle could not find this class by its name.
    members = {"__reduce__": lambda error: (_error_for_all, (error._errors,))}
    return type(kind.__name__, tuple(bases), members | {"__module__": kind.__module__})
