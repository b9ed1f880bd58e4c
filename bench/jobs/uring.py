"""PyPI's liburing as a rival: one ring, set up once, with many operations in each submit."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any

# It has no type stubs, and a quick run does not install it.
uring: Any = import_module("liburing")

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
    flags, mask = uring.AT_SYMLINK_NOFOLLOW, uring.STATX_SIZE
    total = 0
    for start in range(0, len(paths), _CHUNK):
        chunk = paths[start : start + _CHUNK]
        for path, stat in zip(chunk, stats, strict=False):
            prepare(get_sqe(ring), stat, path, flags, mask)
        # A failure, being negative, spoils the sum.
        total += sum(done.res for done in _completions(ring, len(chunk)))
        total += sum(stat.stx_size for stat in stats[: len(chunk)])
    return total


def _read_all(ring: Any, buffers: list[bytearray], paths: list[bytes]) -> list[bytes]:
    get_sqe, set_flags = uring.io_uring_get_sqe, uring.io_uring_sqe_set_flags
    open_flags = uring.IOSQE_IO_LINK | uring.IOSQE_CQE_SKIP_SUCCESS
    read_flags = uring.IOSQE_FIXED_FILE | uring.IOSQE_IO_HARDLINK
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
    flags = uring.IORING_SETUP_SINGLE_ISSUER | uring.IORING_SETUP_DEFER_TASKRUN
    uring.io_uring_queue_init(_OPS_PER_READ * _CHUNK, ring, flags)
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
