"""PyPI's liburing as a rival: one ring, set up once, with many operations in each submit."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any

# It has no type stubs, and a quick run does not install it.
uring: Any = import_module("liburing")

# The kernel's values: built with a recent Cython, the package exports no constants.
_SINGLE_ISSUER = 1 << 12
_DEFER_TASKRUN = 1 << 13
_FIXED_FILE = 1 << 0
_IO_LINK = 1 << 2
_IO_HARDLINK = 1 << 3
_CQE_SKIP_SUCCESS = 1 << 6
_AT_SYMLINK_NOFOLLOW = 0x100
_STATX_SIZE = 0x200

_CHUNK = 256
_BUFFER_SIZE = 4096
_OPS_PER_READ = 3


def _completions(ring: Any, count: int) -> Iterator[Any]:
    cqe, peek, advance = uring.io_uring_cqe(), uring.io_uring_peek_cqe, uring.io_uring_cq_advance
    uring.io_uring_submit_and_wait(ring, count)
    for _ in range(count):
        peek(ring, cqe)
        yield cqe
        advance(ring, 1)


def _sum_sizes(ring: Any, stats: list[Any], paths: list[bytes]) -> int:
    get_sqe, prepare = uring.io_uring_get_sqe, uring.io_uring_prep_statx
    total = 0
    for start in range(0, len(paths), _CHUNK):
        chunk = paths[start : start + _CHUNK]
        for path, stat in zip(chunk, stats, strict=False):
            prepare(get_sqe(ring), stat, path, _AT_SYMLINK_NOFOLLOW, _STATX_SIZE)
        # A failure, being negative, spoils the sum.
        total += sum(done.res for done in _completions(ring, len(chunk)))
        total += sum(stat.stx_size for stat in stats[: len(chunk)])
    return total


def _read_all(ring: Any, buffers: list[bytearray], paths: list[bytes]) -> list[bytes]:
    get_sqe, set_flags = uring.io_uring_get_sqe, uring.io_uring_sqe_set_flags
    open_flags = _IO_LINK | _CQE_SKIP_SUCCESS
    read_flags = _FIXED_FILE | _IO_HARDLINK
    contents = [b""] * len(paths)
    for start in range(0, len(paths), _CHUNK):
        chunk = paths[start : start + _CHUNK]
        for slot, path in enumerate(chunk):
            sqe = get_sqe(ring)
            uring.io_uring_prep_openat_direct(sqe, path, os.O_RDONLY, slot)
            set_flags(sqe, open_flags)
            sqe = get_sqe(ring)
            uring.io_uring_prep_read(sqe, slot, buffers[slot], _BUFFER_SIZE, 0)
            set_flags(sqe, read_flags)
            sqe.user_data = slot + 1
            sqe = get_sqe(ring)
            uring.io_uring_prep_close_direct(sqe, slot)
            sqe.user_data = _CHUNK + 1
        for done in _completions(ring, 2 * len(chunk)):
            size, slot = done.res, done.user_data - 1
            if slot < _CHUNK:
                contents[start + slot] = bytes(buffers[slot][:size])
    return contents


@contextmanager
def rivals(paths: list[str]) -> Iterator[dict[str, Callable[[], object]]]:
    """Give a rival for each job that has one. Raises OSError if the kernel gives no ring."""
    ring = uring.io_uring()
    uring.io_uring_queue_init(_OPS_PER_READ * _CHUNK, ring, _SINGLE_ISSUER | _DEFER_TASKRUN)
    try:
        uring.io_uring_register_files_sparse(ring, _CHUNK)
        stats = [uring.statx() for _ in range(_CHUNK)]
        buffers = [bytearray(_BUFFER_SIZE) for _ in range(_CHUNK)]
        encoded = [os.fsencode(path) for path in paths]
        yield {
            "stat_many": partial(_sum_sizes, ring, stats, encoded),
            "read_many": partial(_read_all, ring, buffers, encoded),
        }
    finally:
        uring.io_uring_queue_exit(ring)
