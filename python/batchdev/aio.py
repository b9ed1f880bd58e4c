"""File calls for asyncio. Those that tasks make in one turn of the event loop go as one batch.

Each has the result, the exception and the audit event of its namesake in os or pathlib. The jobs
are here too, as coroutine functions that cancelling stops.

A path is not a descriptor. It, `dir_fd` and `data` are used when the call runs, as with
to_thread(). A Report counts the whole of each batch that has a call from its context. If the
program closes the file under a call that waits on a FIFO or a terminal, the call fails with EBADF.
"""

import os
import sys
from operator import index
from typing import TYPE_CHECKING, Any, AnyStr, overload

import batchdev

from . import _native
from ._aio.calls import make
from ._aio.jobs import changing, iterable, reading
from ._aio.scan import scanning
from ._core.inputs import AnyPath, pin
from ._jobs import files
from ._native import lib
from ._tree.arguments import encode

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

__all__ = [
    "chmod_many",
    "copy_many",
    "copytree",
    "iter_read",
    "link_many",
    "listdir",
    "mkdir",
    "mkdir_many",
    "read_bytes",
    "read_many",
    "readlink",
    "readlink_many",
    "rename",
    "rename_many",
    "rmtree",
    "scan",
    "scandir",
    "stat",
    "stat_many",
    "symlink_many",
    "sync",
    "tree_size",
    "unlink",
    "unlink_many",
    "utime_many",
    "write_bytes",
    "write_many",
]

_HERE: int = lib.AT_FDCWD
_READ: int = lib.BDPY_READ
_INT_LIMIT = 1 << 31


def _c_int(number: int) -> int:
    number = index(number)
    if not -_INT_LIMIT <= number < _INT_LIMIT:
        raise OverflowError(f"{number} does not fit a C int")
    return number


def _directory(dir_fd: int | None) -> int:
    return _HERE if dir_fd is None else _c_int(dir_fd)


def _as_audited(directory: int) -> int:
    return -1 if directory == _HERE else directory


async def stat(
    path: AnyPath, *, dir_fd: int | None = None, follow_symlinks: bool = True
) -> os.stat_result:
    """As os.stat()."""
    name, flags = os.fspath(path), 0 if follow_symlinks else lib.AT_SYMLINK_NOFOLLOW
    record = await make((lib.BDPY_STAT, name, encode(name), _directory(dir_fd), flags, None, 0))
    status: os.stat_result = _native.stat_item(os.stat_result, record, None, 0)
    return status


async def read_bytes(
    path: AnyPath, *, dir_fd: int | None = None, max_size: int | None = None, beneath: bool = False
) -> bytes:
    """As Path.read_bytes(), with a relative path starting at `dir_fd`.

    Raises OSError with EFBIG if the file has more than `max_size` bytes. With `beneath`, raises it
    with EXDEV if the path, or a link in it, is absolute or leaves the directory that it starts at.
    """
    name = os.fspath(path)
    limit = sys.maxsize if max_size is None else files.size_limit(max_size)
    request = _READ, name, encode(name), _directory(dir_fd), limit, bool(beneath), 0
    sys.audit("open", name, "r", files.READ_FLAGS)
    contents: bytes = await make(request)
    return contents


async def write_bytes(path: AnyPath, data: "ReadableBuffer") -> int:
    """As Path.write_bytes(). A regular file that has been begun is finished, even if cancelled."""
    owner, address, size = pin(data)
    try:
        name = os.fspath(path)
        request = lib.BDPY_WRITE, name, encode(name), _HERE, size, None, address
        sys.audit("open", name, "w", files.WRITE_FLAGS)
        call = make(request, changes=True, owner=owner)
    finally:
        # A traceback would keep the data pinned, so that it could not be resized.
        del owner
    written: int = await call
    return written


async def readlink(path: AnyStr | os.PathLike[AnyStr], *, dir_fd: int | None = None) -> AnyStr:
    """As os.readlink()."""
    name = os.fspath(path)
    request = lib.BDPY_READLINK, name, encode(name), _directory(dir_fd), 0, None, 0
    target: AnyStr = await make(request)
    return target


async def unlink(path: AnyPath, *, dir_fd: int | None = None) -> None:
    """As os.unlink()."""
    name, directory = os.fspath(path), _directory(dir_fd)
    request = lib.BDPY_UNLINK, name, encode(name), directory, 0, None, 0
    sys.audit("os.remove", name, _as_audited(directory))
    await make(request, changes=True)


async def mkdir(path: AnyPath, mode: int = 0o777, *, dir_fd: int | None = None) -> None:
    """As os.mkdir()."""
    name, mode, directory = os.fspath(path), _c_int(mode), _directory(dir_fd)
    request = lib.BDPY_MKDIR, name, encode(name), directory, mode, None, 0
    sys.audit("os.mkdir", name, mode, _as_audited(directory))
    await make(request, changes=True)


async def rename(
    src: AnyPath, dst: AnyPath, *, src_dir_fd: int | None = None, dst_dir_fd: int | None = None
) -> None:
    """As os.rename()."""
    old, new = os.fspath(src), os.fspath(dst)
    source, target = _directory(src_dir_fd), _directory(dst_dir_fd)
    request = lib.BDPY_RENAME, old, encode(old), source, target, new, encode(new)
    sys.audit("os.rename", old, new, _as_audited(source), _as_audited(target))
    await make(request, changes=True)


@overload
async def listdir(path: None = None) -> list[str]: ...
@overload
async def listdir(path: AnyStr | os.PathLike[AnyStr]) -> list[AnyStr]: ...
async def listdir(path: Any = None) -> list[Any]:
    """As os.listdir()."""
    name = "." if path is None else os.fspath(path)
    request = lib.BDPY_LIST, name, encode(name), _HERE, 0, None, 0
    sys.audit("os.listdir", None if path is None else name)
    names: list[Any] = await make(request)
    return names


async def scandir(
    path: AnyStr | os.PathLike[AnyStr], *, stat: bool = False
) -> list[batchdev.Entry[AnyStr]]:
    """As list(os.scandir(path)). With `stat`, each entry comes with its lstat."""
    name = os.fspath(path)
    request = lib.BDPY_SCAN, name, encode(name), _HERE, bool(stat), batchdev.Entry, 0
    sys.audit("os.scandir", name)
    entries: list[batchdev.Entry[AnyStr]] = await make(request)
    return entries


iter_read = iterable(batchdev.iter_read)
scan = scanning(batchdev.scan)

read_many = reading(batchdev.read_many)
readlink_many = reading(batchdev.readlink_many)
stat_many = reading(batchdev.stat_many)
tree_size = reading(batchdev.tree_size)

chmod_many = changing(batchdev.chmod_many)
copy_many = changing(batchdev.copy_many)
copytree = changing(batchdev.copytree)
link_many = changing(batchdev.link_many)
mkdir_many = changing(batchdev.mkdir_many)
rename_many = changing(batchdev.rename_many)
rmtree = changing(batchdev.rmtree)
symlink_many = changing(batchdev.symlink_many)
sync = changing(batchdev.sync)
unlink_many = changing(batchdev.unlink_many)
utime_many = changing(batchdev.utime_many)
write_many = changing(batchdev.write_many)
