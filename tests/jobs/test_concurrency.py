"""Ctrl-C, threads and processes."""

import fcntl
import multiprocessing
import os
import resource
import signal
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import batchdev
from tests.jobs.support import busy_thread, make_files, meanwhile, pattern, read, write


@pytest.fixture(autouse=True)
def usual_sigint():
    """A shell's background job starts with it ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def ctrl_c():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


@pytest.mark.parametrize("other_end", ["wb", "rb"])
def test_ctrl_c_ends_a_blocked_job(backend, other_end):
    os.mkfifo("fifo")
    ended = threading.Event()

    def stall():
        with open("fifo", other_end):
            # One that comes just before a call blocks is only seen after it, as in any program.
            ctrl_c()
            while not ended.wait(5):
                ctrl_c()

    with meanwhile(stall):
        with pytest.raises(KeyboardInterrupt):
            if other_end == "wb":
                batchdev.read_many(["/dev/null", "fifo"])
            else:
                batchdev.write_many([("fifo", pattern(200_000)), ("after", b"")])
        ended.set()
    assert os.listdir() == ["fifo"]


@pytest.mark.parametrize("event", [fcntl.DN_CREATE, fcntl.DN_MODIFY], ids=["made", "written"])
def test_ctrl_c_leaves_no_temporary_file(backend, event):
    """The kernel sends the signal from the very call that makes the file, or writes to it."""
    write("file", b"old")
    directory = os.open(".", os.O_RDONLY)
    try:
        fcntl.fcntl(directory, fcntl.F_SETSIG, signal.SIGINT)
        fcntl.fcntl(directory, fcntl.F_NOTIFY, event)
        with pytest.raises(KeyboardInterrupt):
            batchdev.write_many([("file", b"new"), ("after", b"new")], atomic=True)
    finally:
        os.close(directory)
    assert {name: read(name) for name in os.listdir()} == {"file": b"old"}


def round_trip(name):
    os.mkdir(name)
    items = {f"{name}/{number}": f"{name} {number}".encode() for number in range(40)}
    batchdev.write_many(items.items(), atomic=True)
    return batchdev.read_many(items) == list(items.values()), batchdev.stat_many(items)


def check_round_trips(pool):
    for same, stats in pool.map(round_trip, "abcd"):
        assert same
        assert list(stats.st_size) == [3] * 10 + [4] * 30


def test_threads(backend):
    paths = ["/proc/version", "/proc/sys/kernel/ostype"] * 10
    with ThreadPoolExecutor(4) as pool, batchdev.Sampler(paths) as sampler:
        check_round_trips(pool)
        samples = list(pool.map(lambda _: sampler.sample(), range(8)))
    assert samples == [[read(path) for path in paths]] * 8


def test_processes_forked_after_a_job(backend):
    batchdev.stat_many(["."] * 20)
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        check_round_trips(pool)


@pytest.mark.host
def test_gil_is_given_up_a_few_times_a_job():
    """Beside a busy thread, each time costs at least one sleep."""
    paths = make_files(100) * 100
    with busy_thread():
        before = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
        batchdev.stat_many(paths)
        batchdev.read_many(paths)
        sleeps = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw - before
    assert sleeps < len(paths) / 20
