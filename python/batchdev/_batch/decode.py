"""Turn what a call left, its return value and the buffer that it filled, into its result."""

import os
import struct
from types import SimpleNamespace

from .._native import ffi

STAT_SIZE: int = ffi.sizeof("struct stat")
STATX_SIZE = 256
PATH_MAX = 4096

# The offset and size of each field that Batch.load() knows by name.
STAT_FIELDS: dict[str, tuple[int, int]] = {
    name: (field.offset, ffi.sizeof(field.type))
    for name, field in ffi.typeof("struct stat").fields
    if field.type.kind == "primitive"
}
STATX_FIELDS = {
    "stx_mask": (0, 4),
    "stx_blksize": (4, 4),
    "stx_attributes": (8, 8),
    "stx_nlink": (16, 4),
    "stx_uid": (20, 4),
    "stx_gid": (24, 4),
    "stx_mode": (28, 2),
    "stx_ino": (32, 8),
    "stx_size": (40, 8),
    "stx_blocks": (48, 8),
    "stx_attributes_mask": (56, 8),
    "stx_rdev_major": (128, 4),
    "stx_rdev_minor": (132, 4),
    "stx_dev_major": (136, 4),
    "stx_dev_minor": (140, 4),
    "stx_mnt_id": (144, 8),
}
_STATX_TIMES = {"stx_atime_ns": 64, "stx_btime_ns": 80, "stx_ctime_ns": 96, "stx_mtime_ns": 112}
_UNSIGNED = {2: "H", 4: "I", 8: "Q"}
_DIRENT = struct.Struct("QqHB")


def integer(value: int, data: memoryview) -> int:
    return value


def nothing(value: int, data: memoryview) -> None:
    return None


def raw(value: int, data: memoryview) -> bytes:
    return data[:value].tobytes()


def text(value: int, data: memoryview) -> str:
    return os.fsdecode(raw(value, data))


def stat(value: int, data: memoryview) -> os.stat_result:
    st = ffi.from_buffer("struct stat *", data)
    times = (st.st_atim, st.st_mtim, st.st_ctim)
    named = {"st_blksize": st.st_blksize, "st_blocks": st.st_blocks, "st_rdev": st.st_rdev}
    for name, time in zip(("st_atime", "st_mtime", "st_ctime"), times, strict=True):
        named[name] = time.tv_sec + time.tv_nsec * 1e-9
        named[f"{name}_ns"] = time.tv_sec * 10**9 + time.tv_nsec
    fields = (st.st_mode, st.st_ino, st.st_dev, st.st_nlink, st.st_uid, st.st_gid, st.st_size)
    return os.stat_result((*fields, *(time.tv_sec for time in times)), named)


def statx(value: int, data: memoryview) -> SimpleNamespace:
    fields = {
        name: struct.unpack_from(_UNSIGNED[size], data, offset)[0]
        for name, (offset, size) in STATX_FIELDS.items()
    }
    for name, offset in _STATX_TIMES.items():
        seconds, nanoseconds = struct.unpack_from("qI", data, offset)
        fields[name] = seconds * 10**9 + nanoseconds
    return SimpleNamespace(**fields)


def entries(value: int, data: memoryview) -> list[tuple[str, int, int]]:
    records, start, found = raw(value, data), 0, []
    while start < value:
        inode, _, length, kind = _DIRENT.unpack_from(records, start)
        name = records[start + _DIRENT.size : start + length].partition(b"\0")[0]
        found.append((os.fsdecode(name), inode, kind))
        start += length
    return found
