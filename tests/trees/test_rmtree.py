"""rmtree() against shutil.rmtree(), and Ctrl-C in both jobs."""

import contextlib
import fcntl
import os
import shutil
import signal
from pathlib import Path

import pytest

import batchdev
from tests.trees.support import make, unprivileged

pytestmark = pytest.mark.usefixtures("no_leaks")


def test_links_are_removed_and_not_followed():
    make("top/\udcfe/new\nline", "outside/keep")
    os.symlink("../outside", "top/out")
    os.symlink("loop", "top/loop")
    os.mkfifo("top/fifo")
    batchdev.rmtree(Path("top"))
    assert os.listdir() == ["outside"]
    assert os.listdir("outside") == ["keep"]


def test_the_rest_is_removed_and_the_first_failure_raised():
    make("top/locked/\udcfe", "top/a/file", "top/z/file", "top/file")
    with unprivileged({"top/locked": 0o555}), pytest.raises(PermissionError) as raised:
        batchdev.rmtree(b"top")
    assert raised.value.filename == b"top/locked/\xfe"
    assert os.listdir("top") == ["locked"]


@pytest.mark.host
@pytest.mark.parametrize("path", ["none", "none/below", "top/file", "link", ""])
def test_refuses_what_shutil_refuses(path):
    make("top/file")
    os.symlink("top", "link")
    with pytest.raises(OSError) as reference:
        shutil.rmtree(path)
    with pytest.raises(type(reference.value)) as raised:
        batchdev.rmtree(path)
    assert raised.value.filename == path
    assert os.listdir("link") == ["file"]


@contextlib.contextmanager
def signal_when_read(directory, number):
    """Have the kernel send a signal as the directory is read."""
    fd = os.open(directory, os.O_RDONLY)
    fcntl.fcntl(fd, fcntl.F_SETSIG, number)
    fcntl.fcntl(fd, fcntl.F_NOTIFY, fcntl.DN_ACCESS)
    try:
        yield
    finally:
        os.close(fd)


@contextlib.contextmanager
def ctrl_c_when_read(directory):
    with signal_when_read(directory, signal.SIGINT), pytest.raises(KeyboardInterrupt):
        yield


@pytest.mark.usefixtures("on_signal")
def test_ctrl_c_stops_either_job_before_the_next_call():
    make("top/a/file", "top/b/file")
    seen = []
    with ctrl_c_when_read("top/a"):
        seen.extend(path for path, _, _ in batchdev.walk("top"))
    assert seen == ["top", "top/b"][: 1 + os.listdir("top").index("a")]
    with ctrl_c_when_read("top/a"):
        batchdev.rmtree("top", threads=1)
    assert os.listdir("top/a") == ["file"]
