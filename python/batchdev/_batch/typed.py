"""The common system calls, with the names and conventions of `os` and `socket`."""

import operator
import os
import struct
from types import SimpleNamespace
from typing import Any

from .. import _native
from .._native import lib
from . import calls, decode
from .builder import Descriptor, Int, Path, Source, Target, is_mapping, size_of
from .language import Language
from .op import Op
from .operands import Buffer, Column

_AT_FDCWD: int = lib.AT_FDCWD
_STATX_BASIC_STATS = 0x7FF
_UNIX_PATH_MAX = 108
_OFFSET_SIZE = 8


def _at(dir_fd: Any) -> Any:
    return _AT_FDCWD if dir_fd is None else dir_fd


def _pack_times(times: tuple[float, float] | None, ns: tuple[int, int] | None) -> bytes:
    if times is not None and ns is not None:
        raise ValueError("give either times or ns, not both")
    return _native.pack_times(times if ns is None else ns, ns is not None)


def _owner(number: Any) -> Any:
    """A user or group ID, or -1. The kernel would drop the high bits of a larger one."""
    if not isinstance(number, Op | Column) and not -1 <= operator.index(number) <= 0xFFFFFFFF:
        raise OverflowError(f"{number} is not a user or group ID")
    return number


def _socket_address(address: Any) -> bytes:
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


class TypedCalls(Language):
    __slots__ = ()

    def open(
        self, path: Path, flags: int, mode: Int = 0o777, *, dir_fd: "Descriptor | None" = None
    ) -> Op[int]:
        """Open a file. The descriptor is not inheritable."""
        flags = operator.index(flags) | os.O_CLOEXEC
        return self._add(calls.OPEN, _at(dir_fd), path, flags, mode)

    def close(self, fd: Int) -> Op[None]:
        """Close a descriptor. One that an op gave is closed even if the run is interrupted."""
        return self._add(calls.CLOSE_OWN if isinstance(fd, Op) else calls.CLOSE, fd)

    def read(self, fd: Descriptor, size: Int, *, max_size: int | None = None) -> Op[bytes]:
        """Read up to `size` bytes. A size that is an op or a column needs max_size."""
        return self._add_checked(calls.READ, fd, *self._output(size, max_size))

    def pread(
        self, fd: Descriptor, size: Int, offset: Int, *, max_size: int | None = None
    ) -> Op[bytes]:
        """As read(), from an offset in the file."""
        return self._add_checked(calls.PREAD, fd, *self._output(size, max_size), offset)

    def readinto(self, fd: Descriptor, buffer: Target, size: "Int | None" = None) -> Op[int]:
        """Read into a buffer, or into its first `size` bytes."""
        return self._add_checked(calls.READINTO, fd, *self._span(buffer, size, writable=True))

    def preadinto(
        self, fd: Descriptor, buffer: Target, offset: Int, size: "Int | None" = None
    ) -> Op[int]:
        """As readinto(), from an offset in the file."""
        span = self._span(buffer, size, writable=True)
        return self._add_checked(calls.PREADINTO, fd, *span, offset)

    def write(self, fd: Descriptor, data: Source, size: "Int | None" = None) -> Op[int]:
        """Write data, or its first `size` bytes. The data may be an earlier read or mmap."""
        return self._add_checked(calls.WRITE, fd, *self._span(data, size))

    def pwrite(
        self, fd: Descriptor, data: Source, offset: Int, size: "Int | None" = None
    ) -> Op[int]:
        """As write(), at an offset in the file."""
        return self._add_checked(calls.PWRITE, fd, *self._span(data, size), offset)

    def lseek(self, fd: Descriptor, offset: Int, whence: Int = os.SEEK_SET) -> Op[int]:
        return self._add(calls.LSEEK, fd, offset, whence)

    def fsync(self, fd: Descriptor) -> Op[None]:
        return self._add(calls.FSYNC, fd)

    def ftruncate(self, fd: Descriptor, size: Int) -> Op[None]:
        return self._add(calls.FTRUNCATE, fd, size)

    def fstat(self, fd: Descriptor) -> Op[os.stat_result]:
        return self._add(calls.FSTAT, fd, Buffer(self._program, decode.STAT_SIZE))

    def stat(
        self, path: Path, *, dir_fd: "Descriptor | None" = None, follow_symlinks: bool = True
    ) -> Op[os.stat_result]:
        status = Buffer(self._program, decode.STAT_SIZE)
        flags = 0 if follow_symlinks else lib.AT_SYMLINK_NOFOLLOW
        return self._add(calls.STAT, _at(dir_fd), path, status, flags)

    def statx(
        self,
        path: Path,
        mask: Int = _STATX_BASIC_STATS,
        flags: Int = 0,
        *,
        dir_fd: "Descriptor | None" = None,
    ) -> Op[SimpleNamespace]:
        """The result has the stx_* fields, with times as stx_mtime_ns and so on."""
        status = Buffer(self._program, decode.STATX_SIZE)
        return self._add(calls.STATX, _at(dir_fd), path, flags, mask, status)

    def getdents(self, fd: Descriptor, size: int = 32768) -> Op[list[tuple[str, int, int]]]:
        """The next `size` bytes of a directory, as (name, inode, d_type), "." and ".." included."""
        return self._add(calls.GETDENTS, fd, *self._output(operator.index(size), None))

    def mkdir(
        self, path: Path, mode: Int = 0o777, *, dir_fd: "Descriptor | None" = None
    ) -> Op[None]:
        return self._add(calls.MKDIR, _at(dir_fd), path, mode)

    def unlink(self, path: Path, *, dir_fd: "Descriptor | None" = None) -> Op[None]:
        return self._add(calls.UNLINK, _at(dir_fd), path, 0)

    def rmdir(self, path: Path, *, dir_fd: "Descriptor | None" = None) -> Op[None]:
        return self._add(calls.RMDIR, _at(dir_fd), path, lib.AT_REMOVEDIR)

    def rename(
        self,
        src: Path,
        dst: Path,
        *,
        src_dir_fd: "Descriptor | None" = None,
        dst_dir_fd: "Descriptor | None" = None,
        flags: Int = 0,
    ) -> Op[None]:
        """The flags are those of renameat2(2)."""
        return self._add(calls.RENAME, _at(src_dir_fd), src, _at(dst_dir_fd), dst, flags)

    def readlink(self, path: Path, *, dir_fd: "Descriptor | None" = None) -> Op[str | bytes]:
        """The link's target: bytes if the path is bytes, and otherwise a str."""
        as_bytes = not isinstance(path, Column) and isinstance(os.fspath(path), bytes)
        call = calls.READLINK_BYTES if as_bytes else calls.READLINK
        return self._add(call, _at(dir_fd), path, *self._output(decode.PATH_MAX, None))

    def symlink(self, src: Path, dst: Path, *, dir_fd: "Descriptor | None" = None) -> Op[None]:
        return self._add(calls.SYMLINK, src, _at(dir_fd), dst)

    def link(
        self,
        src: Path,
        dst: Path,
        *,
        src_dir_fd: "Descriptor | None" = None,
        dst_dir_fd: "Descriptor | None" = None,
        follow_symlinks: bool = False,
    ) -> Op[None]:
        """Make a hard link. A src that is a symbolic link is itself linked, by default."""
        flags = lib.AT_SYMLINK_FOLLOW if follow_symlinks else 0
        return self._add(calls.LINK, _at(src_dir_fd), src, _at(dst_dir_fd), dst, flags)

    def chmod(self, path: Path, mode: Int, *, dir_fd: "Descriptor | None" = None) -> Op[None]:
        return self._add(calls.CHMOD, _at(dir_fd), path, mode)

    def fchmod(self, fd: Descriptor, mode: Int) -> Op[None]:
        return self._add(calls.FCHMOD, fd, mode)

    def chown(
        self,
        path: Path,
        uid: Int,
        gid: Int,
        *,
        dir_fd: "Descriptor | None" = None,
        follow_symlinks: bool = True,
    ) -> Op[None]:
        """An ID of -1 stays as it is."""
        flags = 0 if follow_symlinks else lib.AT_SYMLINK_NOFOLLOW
        return self._add(calls.CHOWN, _at(dir_fd), path, _owner(uid), _owner(gid), flags)

    def fchown(self, fd: Descriptor, uid: Int, gid: Int) -> Op[None]:
        return self._add(calls.FCHOWN, fd, _owner(uid), _owner(gid))

    def utime(
        self,
        path: Path,
        times: tuple[float, float] | None = None,
        *,
        ns: tuple[int, int] | None = None,
        dir_fd: "Descriptor | None" = None,
        follow_symlinks: bool = True,
    ) -> Op[None]:
        """Set (atime, mtime), which are constants. With neither, both become the run's time."""
        flags = 0 if follow_symlinks else lib.AT_SYMLINK_NOFOLLOW
        return self._add(calls.UTIME, _at(dir_fd), path, _pack_times(times, ns), flags, times, ns)

    def futime(
        self,
        fd: Descriptor,
        times: tuple[float, float] | None = None,
        *,
        ns: tuple[int, int] | None = None,
    ) -> Op[None]:
        """As utime(), on an open file."""
        return self._add(calls.FUTIME, fd, 0, _pack_times(times, ns), 0, times, ns)

    def copy_file_range(
        self,
        src: Descriptor,
        dst: Descriptor,
        count: Int,
        offset_src: "Int | None" = None,
        offset_dst: "Int | None" = None,
    ) -> Op[int]:
        """Copy up to `count` bytes in the kernel. With no offset, the file's position is used."""
        count = size_of(count)
        places: list[Buffer | int] = []
        for offset in offset_src, offset_dst:
            if offset is None:
                places.append(0)
                continue
            # The kernel moves the offset on, so each run stores it anew.
            place = Buffer(self._program, _OFFSET_SIZE)
            stored = self._add(calls.HIDDEN_STORE, place, offset, _OFFSET_SIZE, 0)
            count = self._add(calls.HIDDEN_ADD, 0, count, stored)
            places.append(place)
        return self._add(calls.COPY_FILE_RANGE, src, places[0], dst, places[1], count, 0)

    def access(self, path: Path, mode: Int, *, dir_fd: "Descriptor | None" = None) -> Op[None]:
        """Unlike os.access(), it fails when the answer is no, so that a jump can act on it."""
        return self._add(calls.ACCESS, _at(dir_fd), path, mode)

    def mmap(
        self,
        fd: Descriptor,
        size: Int,
        flags: int = lib.MAP_SHARED,
        prot: Int = lib.PROT_READ,
        offset: Int = 0,
    ) -> Op[int]:
        """Map a file. The result is an address, and later ops can use the op as a buffer."""
        if (flags := operator.index(flags)) & lib.MAP_FIXED:
            raise ValueError("MAP_FIXED could replace memory that is in use")
        return self._add(calls.MMAP, 0, size_of(size), prot, flags, fd, offset)

    def munmap(self, mapping: Op[int]) -> Op[None]:
        """Undo an mmap op, even if the run is interrupted. No later op may use the mapping."""
        return self._add(calls.MUNMAP, *self._whole(mapping))

    def madvise(self, mapping: Op[int], advice: Int) -> Op[None]:
        return self._add(calls.MADVISE, *self._whole(mapping), advice)

    def _whole(self, mapping: Op[int]) -> tuple[Any, Any]:
        if not is_mapping(mapping):
            raise TypeError(f"expected an mmap op, not {mapping!r}")
        return self._span(mapping, None)

    def socket(self, family: Int, type: int, proto: Int = 0) -> Op[int]:
        """Make a socket. The descriptor is not inheritable."""
        return self._add(calls.SOCKET, family, operator.index(type) | lib.SOCK_CLOEXEC, proto)

    def connect(
        self, fd: Descriptor, address: "str | bytes | os.PathLike[Any] | tuple[Any, ...]"
    ) -> Op[None]:
        """Connect to a Unix socket's path, or to (host, port) with a numeric host."""
        packed = _socket_address(address)
        return self._add(calls.CONNECT, fd, packed, len(packed), address)

    def accept(self, fd: Descriptor, flags: int = 0) -> Op[int]:
        """Accept a connection. The descriptor is not inheritable."""
        return self._add(calls.ACCEPT, fd, 0, 0, operator.index(flags) | lib.SOCK_CLOEXEC)

    def send(
        self, fd: Descriptor, data: Source, flags: Int = 0, *, size: "Int | None" = None
    ) -> Op[int]:
        return self._add_checked(calls.SEND, fd, *self._span(data, size), flags)

    def recv(
        self, fd: Descriptor, size: Int, flags: Int = 0, *, max_size: int | None = None
    ) -> Op[bytes]:
        return self._add_checked(calls.RECV, fd, *self._output(size, max_size), flags)

    def shutdown(self, fd: Descriptor, how: Int) -> Op[None]:
        return self._add(calls.SHUTDOWN, fd, how)
