import errno
import fcntl
import os
import signal
from contextlib import nullcontext
from pathlib import Path

import pytest

import batchdev
from tests.jobs.support import busy_thread, job, loop, meanwhile, pattern, read, write

# The sizes of the stage in which contents wait for the GIL.
WARM_STAGE, STAGE = 256 << 10, 8 << 20


def test_sizes_and_kinds_of_file(backend):
    sizes = [0, 1, 32767, 32768, 32769, 65536, 65537, 5, 300_000, 7]
    for size in sizes:
        write(str(size), pattern(size))
    paths = [*map(str, sizes), ".", "/dev/null", "gone", "/proc/version", "/proc/self/cmdline"]
    paths += ["/sys/devices/system/cpu/online", "/proc/sys/kernel/ostype"]
    assert job(batchdev.read_many, paths) == loop(read, paths)


@pytest.mark.host
@pytest.mark.parametrize(("stage", "company"), [(WARM_STAGE, nullcontext), (STAGE, busy_thread)])
def test_sizes_around_the_stage(stage, company):
    sizes = [stage // 2 + 1, stage // 2, *range(stage - 17, stage - 14), 3, stage + 1, 3 * stage]
    data = pattern(3 * stage)
    for size in sizes:
        write(str(size), data[:size])
    with company():
        found = batchdev.read_many(map(str, sizes))
    assert list(map(len, found)) == sizes
    assert all(map(data.startswith, found))


def test_max_size_is_an_error_and_never_a_cut(backend):
    for limit in (0, 10, 32768, 100_000):
        write("fits", pattern(limit))
        write("over", pattern(limit + 1))
        paths = ["over", "fits", "/dev/zero"]
        over, fits, endless = batchdev.read_many(paths, max_size=limit, return_exceptions=True)
        assert fits == pattern(limit)
        assert (over.errno, over.filename, endless.errno) == (errno.EFBIG, "over", errno.EFBIG)


def test_max_size_does_not_trust_st_size(backend):
    path = "/sys/devices/system/cpu/online"
    assert os.stat(path).st_size > len(read(path))
    assert batchdev.read_many([path], max_size=len(read(path))) == [read(path)]


def test_max_size_does_not_wait_for_more_from_a_pipe(backend):
    os.mkfifo("fifo")
    with open("fifo", "r+b", buffering=0) as writer:
        writer.write(b"too long")
        assert job(batchdev.read_many, ["fifo"], max_size=3)[0][1] == errno.EFBIG


@pytest.mark.parametrize("size", [200_000, pytest.param(3 * STAGE, marks=pytest.mark.host)])
def test_fifos_fed_one_after_another_lose_nothing(backend, size):
    """The writer is Python, so this also shows that the GIL is free while a call blocks."""
    fed = {"a": pattern(size), "b": b"", "c": b"short"}
    for name in fed:
        os.mkfifo(name)
    with meanwhile(lambda: [write(name, data) for name, data in fed.items()]):
        assert batchdev.read_many(fed) == list(fed.values())


@pytest.mark.parametrize("size", [100_000, pytest.param(2 * STAGE, marks=pytest.mark.host)])
def test_file_that_grows(backend, on_signal, size):
    data = pattern(2 * size)
    write("log", data[:size])
    pieces = [data[start : start + size // 2] for start in (size, size + size // 2)]

    def grow(*_):
        with open("log", "ab") as log:
            log.write(pieces.pop(0))
        if pieces:
            fcntl.fcntl(directory, fcntl.F_NOTIFY, fcntl.DN_ACCESS)

    # The kernel's signal comes with a read, so the file does grow between two of them.
    on_signal(signal.SIGIO, grow)
    directory = os.open(".", os.O_RDONLY)
    try:
        fcntl.fcntl(directory, fcntl.F_NOTIFY, fcntl.DN_ACCESS)
        (found,) = batchdev.read_many(["log"])
    finally:
        os.close(directory)
    assert len(found) == len(data)
    assert data.startswith(found)


def test_readlink_gives_the_type_of_its_path(backend):
    os.symlink(b"\xfe\n", b"odd\xfe")
    os.symlink("t/" * 2047 + "t", "long")
    write("file")
    paths = [b"odd\xfe", "odd\udcfe", Path("long"), "file", "/proc/self/exe"]
    assert job(batchdev.readlink_many, paths) == loop(os.readlink, paths)
