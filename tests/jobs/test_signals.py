"""A handler in Python runs before the job's next call, whatever the signal."""

import fcntl
import os
import signal

import pytest

import batchdev
from tests.jobs.support import make_files
from tests.python.support import run_python

FILES = 8
SIGNALLED_CALL = 3
# The call that the mock slows and signals in, and a job that makes it for each file.
JOBS = {
    "read_many": ("read", lambda _, paths: batchdev.read_many(paths)),
    "write_many": ("write", lambda _, paths: batchdev.write_many((p, b"x") for p in paths)),
    "unlink_many": ("unlink", lambda _, paths: batchdev.unlink_many(paths)),
    "rmtree": ("unlink", lambda top, _: batchdev.rmtree(top)),
}


def slow_files(fuse, call, number):
    mock = fuse(f"--slow={call}", f"--signal={call}:{SIGNALLED_CALL}:{number:d}")
    make_files(FILES, mock.backing / "top")
    return mock, mock.path / "top", [mock.path / f"top/{name}" for name in range(FILES)]


@pytest.mark.driver
@pytest.mark.parametrize("name", JOBS)
def test_handler_that_raises_stops_the_job(backend, fuse, on_signal, name):
    def leave(*_):
        raise SystemExit

    call, run = JOBS[name]
    mock, top, paths = slow_files(fuse, call, signal.SIGTERM)
    on_signal(signal.SIGTERM, leave)
    with pytest.raises(SystemExit):
        run(top, paths)
    assert mock.calls(call) == SIGNALLED_CALL


@pytest.mark.driver
def test_job_goes_on_after_a_handler(backend, fuse, on_signal):
    mock, _, paths = slow_files(fuse, "read", signal.SIGUSR1)
    seen = []
    on_signal(signal.SIGUSR1, lambda *_: seen.append(mock.calls("read")))
    contents = batchdev.read_many(paths)
    assert seen == [SIGNALLED_CALL]
    assert contents == [os.fsencode(mock.backing / "top" / path.name) for path in paths]


def test_signal_between_calls_that_do_not_block(backend, on_signal):
    paths = make_files(FILES)
    left = []
    on_signal(signal.SIGIO, lambda *_: left.append(len(os.listdir("many"))))
    directory = os.open("many", os.O_RDONLY)
    try:
        fcntl.fcntl(directory, fcntl.F_NOTIFY, fcntl.DN_DELETE)
        batchdev.unlink_many(paths)
    finally:
        os.close(directory)
    assert left == [FILES - 1]


UNDER_GEVENT = """
from gevent import monkey
monkey.patch_all()
import gevent, posix, os, signal, batchdev

def feed(*_):
    signal.setitimer(signal.ITIMER_REAL, 0)
    os.write(writer, b"fed")
    posix.close(writer)  # gevent puts off an os.close() until its loop runs.

def job():
    # Until the handler has run, the read blocks.
    signal.setitimer(signal.ITIMER_REAL, 0.3, 0.3)
    return batchdev.read_many([f"/proc/self/fd/{reader}"])

batchdev.read_many(["/dev/null"])
reader, writer = os.pipe()
signal.signal(signal.SIGALRM, feed)
print(gevent.spawn(job).get())
"""


# Importing gevent takes a guest twenty seconds.
@pytest.mark.host
def test_greenlet_blocked_on_a_fifo(backend):
    result = run_python(UNDER_GEVENT)
    assert result.stdout == "[b'fed']\n", result.stderr
