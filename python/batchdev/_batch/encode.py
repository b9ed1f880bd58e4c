"""The arguments of ops: their types, and the forms in which the kernel takes them."""

import operator
import os
import struct
from typing import TYPE_CHECKING, Any, TypeAlias

from .. import _native
from .op import Op
from .operands import Buffer, Column

if TYPE_CHECKING:
    from _typeshed import FileDescriptorLike, ReadableBuffer, StrOrBytesPath, WriteableBuffer

Int: TypeAlias = "int | Op[Any] | Column"
Descriptor: TypeAlias = "FileDescriptorLike | Op[Any] | Column"
DirFd: TypeAlias = "Descriptor | None"
Size: TypeAlias = "Int | None"
Path: TypeAlias = "StrOrBytesPath | Column"
Source: TypeAlias = "ReadableBuffer | Buffer | Op[Any] | Column"
Target: TypeAlias = "WriteableBuffer | Buffer | Op[int] | Column"

_AT_FDCWD: int = _native.lib.AT_FDCWD
_UNIX_PATH_MAX = 108


def at(dir_fd: Any) -> Any:
    return _AT_FDCWD if dir_fd is None else dir_fd


def pack_times(times: tuple[float, float] | None, ns: tuple[int, int] | None) -> bytes:
    if times is not None and ns is not None:
        raise ValueError("give either times or ns, not both")
    return _native.pack_times(times if ns is None else ns, ns is not None)


def owner(number: Any) -> Any:
    """A user or group ID, or -1. The kernel would drop the high bits of a larger one."""
    if not isinstance(number, Op | Column) and not -1 <= operator.index(number) <= 0xFFFFFFFF:
        raise OverflowError(f"{number} is not a user or group ID")
    return number


def socket_address(address: Any) -> bytes:
    import socket  # slow to load, and only connect() needs it

    if not isinstance(address, tuple):
        path = os.fsencode(address)
        if len(path) > _UNIX_PATH_MAX or (b"\0" in path and path[0] != 0):
            raise ValueError(f"{address!r} can't be the path of a socket")
        return struct.pack("H", socket.AF_UNIX) + path
    host, port, flow, scope = (*address, 0, 0) if len(address) == 2 else address
    if not 0 <= operator.index(port) <= 0xFFFF:
        raise OverflowError(f"{port} is not a port")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    start = struct.pack("H", family) + struct.pack("!H", port)
    try:
        if family == socket.AF_INET:
            return start + socket.inet_pton(family, host) + bytes(8)
        packed = socket.inet_pton(family, host)
        return start + struct.pack("!I", flow) + packed + struct.pack("I", scope)
    except (OSError, struct.error):
        raise ValueError(f"{address!r} is not a numeric IP address") from None


def word_size(size: int) -> int:
    if (size := operator.index(size)) not in (1, 2, 4, 8):
        raise ValueError(f"size must be 1, 2, 4 or 8, not {size}")
    return size
