"""The fastest plain Python that we know for what the jobs do."""

import os
from collections.abc import Iterable

# Asking for much more makes malloc map and unmap a buffer for each read.
_READ_SIZE = 1 << 16


def read_file(path: str) -> bytes:
    fd = os.open(path, os.O_RDONLY)
    try:
        data = os.read(fd, _READ_SIZE)
        while more := os.read(fd, _READ_SIZE if len(data) < _READ_SIZE else len(data)):
            data += more
        return data
    finally:
        os.close(fd)


def read_files(paths: Iterable[str]) -> list[bytes]:
    return [read_file(path) for path in paths]


def write_files(items: Iterable[tuple[str, bytes]]) -> list[int]:
    sizes = []
    for path, data in items:
        fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
        try:
            sizes.append(os.write(fd, data))
        finally:
            os.close(fd)
    return sizes


def sum_sizes(paths: Iterable[str]) -> int:
    return sum(os.lstat(path).st_size for path in paths)


def sum_sizes_below(top: str, parent: int | None = None) -> int:
    """Listing by descriptor makes each stat look up one name, not a whole path."""
    total = 0
    fd = os.open(top, os.O_RDONLY | os.O_DIRECTORY, dir_fd=parent)
    try:
        for entry in os.scandir(fd):
            total += entry.stat(follow_symlinks=False).st_size
            if entry.is_dir(follow_symlinks=False):
                total += sum_sizes_below(entry.name, fd)
        return total
    finally:
        os.close(fd)


def sum_sizes_by_os_walk(top: str) -> int:
    """The usual way, not the fastest."""
    return sum(
        os.lstat(os.path.join(directory, name)).st_size
        for directory, directories, others in os.walk(top)
        for name in directories + others
    )


def find_suffix(top: str, suffix: str) -> list[str]:
    found, pending = [], [top]
    while pending:
        for entry in os.scandir(pending.pop()):
            if entry.name.endswith(suffix):
                found.append(entry.path)
            if entry.is_dir(follow_symlinks=False):
                pending.append(entry.path)
    return found
