"""The audit events (PEP 578) of a batch: those that the `os` and `socket` namesakes raise."""

import operator
import os
import sys
from collections.abc import Callable, Iterable
from typing import Any

from .._native import lib
from .op import Op
from .operands import Column
from .table import Items

Event = tuple[Any, ...]
_ACCESS_DEFAULT, _ACCESS_READ, _ACCESS_WRITE = range(3)


def _number(arg: Any) -> Any:
    """An int, or else the op whose result is not known yet."""
    if isinstance(arg, Op):
        return arg
    if hasattr(arg, "__index__"):
        return operator.index(arg)
    try:
        return arg.fileno()
    except ValueError:  # closed since the op was added
        return arg


def _at(dir_fd: Any) -> Any:
    number = _number(dir_fd)
    return -1 if number == lib.AT_FDCWD else number


def _access(prot: Any) -> int:
    """What mmap.mmap() makes of prot."""
    if isinstance(prot, Op) or (prot & lib.PROT_READ and prot & lib.PROT_WRITE):
        return _ACCESS_DEFAULT
    return _ACCESS_WRITE if prot & lib.PROT_WRITE else _ACCESS_READ


def _mmap(op: Op[Any], _: int, size: Any, prot: Any, flags: int, fd: Any, offset: Any) -> Event:
    return "mmap.__new__", _number(fd), _number(size), _access(_number(prot)), _number(offset)


def _socket(op: Op[Any], family: Any, kind: int, proto: Any) -> Event:
    return "socket.__new__", op, _number(family), kind & ~lib.SOCK_CLOEXEC, _number(proto)


def _rename(op: Op[Any], src_at: Any, src: Any, dst_at: Any, dst: Any, flags: Any) -> Event:
    return "os.rename", os.fspath(src), os.fspath(dst), _at(src_at), _at(dst_at)


def _link(op: Op[Any], src_at: Any, src: Any, dst_at: Any, dst: Any, flags: Any) -> Event:
    return "os.link", os.fspath(src), os.fspath(dst), _at(src_at), _at(dst_at)


def _owner(arg: Any) -> Any:
    """os.chown() tells hooks of -1 as an unsigned number."""
    return arg if isinstance(arg, Op) else operator.index(arg) & 0xFFFFFFFF


def _chown(op: Op[Any], at: Any, path: Any, uid: Any, gid: Any, flags: Any) -> Event:
    return "os.chown", os.fspath(path), _owner(uid), _owner(gid), _at(at)


def _syscall(op: Op[Any], *args: Any) -> Event:
    return "batchdev.syscall", op._call.nr, args


# By the method's name. Each takes the op and the arguments of its system call.
_EVENTS: dict[str, Callable[..., Event]] = {
    "open": lambda op, at, path, flags, mode: ("open", os.fspath(path), None, flags),
    "ftruncate": lambda op, fd, size: ("os.truncate", _number(fd), _number(size)),
    "getdents": lambda op, fd, *_: ("os.scandir", _number(fd)),
    "mkdir": lambda op, at, path, mode: ("os.mkdir", os.fspath(path), _number(mode), _at(at)),
    "unlink": lambda op, at, path, _: ("os.remove", os.fspath(path), _at(at)),
    "rmdir": lambda op, at, path, _: ("os.rmdir", os.fspath(path), _at(at)),
    "rename": _rename,
    "symlink": lambda op, src, at, dst: ("os.symlink", os.fspath(src), os.fspath(dst), _at(at)),
    "link": _link,
    "chmod": lambda op, at, path, mode: ("os.chmod", os.fspath(path), _number(mode), _at(at)),
    "fchmod": lambda op, fd, mode: ("os.chmod", _number(fd), _number(mode), -1),
    "chown": _chown,
    "fchown": lambda op, fd, uid, gid: ("os.chown", _number(fd), _owner(uid), _owner(gid), -1),
    "utime": lambda op, at, path, *rest: ("os.utime", os.fspath(path), *rest[-2:], _at(at)),
    "futime": lambda op, fd, *rest: ("os.utime", _number(fd), *rest[-2:], -1),
    "mmap": _mmap,
    "socket": _socket,
    "connect": lambda op, fd, packed, size, address: ("socket.connect", fd, address),
}


def announce(ops: Iterable[Op[Any] | None], columns: list[Items]) -> None:
    """Raise the event of each op that has one: once, or with columns once for each row."""
    audited = [
        (op, event)
        for op in ops
        if op is not None
        and (event := _EVENTS.get(op._call.name) if op._call.typed else _syscall) is not None
    ]
    if not audited:
        return
    for row in zip(*columns, strict=True) if columns else [()]:
        for op, event in audited:
            args = [row[arg._number] if isinstance(arg, Column) else arg for arg in op._args]
            sys.audit(*event(op, *args))
