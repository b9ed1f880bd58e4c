"""threads= from Python. tests/c/jobs/threads.c has the engine's own cases."""

import contextlib
import os
import signal
import threading
import time

import pytest

import batchdev
from tests.jobs.support import job, loop, meanwhile, pattern, read, write
from tests.python.support import signal_main_thread, wait_until

MIB = 1 << 20
JOBS = [batchdev.stat_many, batchdev.read_many, batchdev.readlink_many, batchdev.unlink_many]


def tasks():
    return set(os.listdir("/proc/self/task"))


def make_fifos(count):
    fifos = [f"fifo{number}" for number in range(count)]
    for fifo in fifos:
        os.mkfifo(fifo)
    return fifos


@pytest.mark.parametrize("many", [*JOBS, batchdev.write_many])
def test_wrong_counts_are_refused(many):
    write("kept", b"old")
    item = ("kept", b"new") if many is batchdev.write_many else "kept"
    for wrong in 0, -1, "many", 1.5, None:
        with pytest.raises((TypeError, ValueError)):
            many([item], threads=wrong)
    assert read("kept") == b"old"


def test_a_huge_count_is_a_limit_and_no_demand():
    assert batchdev.read_many(["/dev/null"] * 3, threads=2**70) == [b""] * 3


def test_fifos_fed_backwards_come_in_order(backend):
    """One thread would wait for the first for ever."""
    fifos = make_fifos(3)
    with meanwhile(lambda: [write(fifo, fifo.encode()) for fifo in reversed(fifos)]):
        assert batchdev.read_many(fifos, threads=3) == [fifo.encode() for fifo in fifos]


@pytest.mark.host
@pytest.mark.parametrize("threads", [2, 7, "auto"])
def test_large_files_among_small_ones(threads):
    sizes = [5, 2 * MIB - 1, 2 * MIB, 2 * MIB + 1, 300_000, 9 * MIB, 0]
    for size in sizes:
        write(str(size), pattern(size))
    paths = [*map(str, sizes), "gone", *["5"] * 9] * 4
    assert job(batchdev.read_many, paths, threads=threads) == loop(read, paths)


def test_ctrl_c_ends_threads_that_are_blocked(backend, on_signal):
    fifos = make_fifos(3)
    before = tasks()
    ended = threading.Event()

    def interrupt():
        wait_until(lambda: len(tasks() - before) == len(fifos))
        signal_main_thread(signal.SIGINT)
        # One that comes just before a call blocks is only seen after it, as in any program.
        while not ended.wait(5):
            signal_main_thread(signal.SIGINT)

    with meanwhile(interrupt):
        with pytest.raises(KeyboardInterrupt):
            batchdev.read_many(fifos, threads=3)
        ended.set()
    wait_until(lambda: tasks() <= before)


@pytest.mark.parametrize("threads", [3, "auto"])
@pytest.mark.parametrize("top", ["/proc", "link", "."])
def test_thread_self_is_the_caller(backend, threads, top):
    os.symlink("/proc", "link")
    write("plain", b"x")
    dir_fd = os.open("/proc" if top == "." else ".", os.O_RDONLY)
    filler = [os.path.abspath("plain")] * 60
    own = f"{threading.get_native_id()} ".encode()
    try:
        files = [*filler, f"{top}/thread-self/stat"] * 12
        options = {"dir_fd": dir_fd, "threads": threads, "return_exceptions": True}
        contents = batchdev.read_many(files, **options)
        contents += [data for _, data in batchdev.iter_read(files, **options)]
        inodes = batchdev.stat_many(files, **options).st_ino
        targets = batchdev.readlink_many([*filler, f"{top}/thread-self"] * 12, **options)
    finally:
        os.close(dir_fd)
    assert [data[: len(own)] for data in contents] == [*[b"x"] * 60, own] * 24
    assert set(inodes[60::61]) == {os.stat("/proc/thread-self/stat").st_ino}
    assert set(targets[60::61]) == {os.readlink("/proc/thread-self")}


@pytest.mark.host
@pytest.mark.parametrize("stream", [False, True])
def test_default_opens_a_fifo_only_in_its_turn(stream):
    """The first FIFO holds the job up until threads are due, and the second until they wait."""
    write("plain", b"x")
    fifos = make_fifos(3)
    plain = ["plain"] * 200
    paths = [fifos[0], *plain, *plain, fifos[1], *plain, fifos[2], *plain]
    early = []

    def serve():
        time.sleep(0.01)
        write(fifos[0], b"0")
        with open(fifos[1], "wb") as file:
            time.sleep(0.05)
            with contextlib.suppress(OSError):
                early.append(os.open(fifos[2], os.O_WRONLY | os.O_NONBLOCK))
            file.write(b"1")
        for fd in early:
            os.close(fd)
        if not early:
            write(fifos[2], b"2")

    with meanwhile(serve):
        if stream:
            contents = [data for _, data in batchdev.iter_read(paths)]
        else:
            contents = batchdev.read_many(paths)
    assert (early, b"".join(contents).replace(b"x", b"")) == ([], b"012")
