"""rmtree()'s keywords against those of shutil.rmtree()."""

import errno
import os
import shutil
from pathlib import Path

import pytest

import batchdev
from tests.trees.support import below, make, unprivileged

pytestmark = pytest.mark.usefixtures("no_leaks")
with_threads = pytest.mark.parametrize("threads", [1, 4])


def told(path, **options):
    calls = []

    def note(function, where, error):
        calls.append((function, where, error.errno))

    batchdev.rmtree(path, onexc=note, **options)
    return calls


@with_threads
def test_ignore_errors(threads):
    make("top/locked/file", "top/a/file", "top/b/file")
    with unprivileged({"top/locked": 0o555}):
        batchdev.rmtree("top", True, onexc=pytest.fail, threads=threads)
        for path in "none", "top/locked/file", "top/.":
            batchdev.rmtree(path, ignore_errors=True, threads=threads)
    assert below("top") == ["top/locked", "top/locked/file"]


@with_threads
@pytest.mark.parametrize("top", ["top", "top//////////"])
def test_onexc_is_told_of_each_step(top, threads):
    make("top/a/file", "top/b/file", "top/c/file")
    with unprivileged({"top/a": 0o555, "top/b": 0}):
        calls = told(top, threads=threads)
    assert calls.pop() == (os.rmdir, top, errno.ENOTEMPTY)
    assert sorted(calls, key=lambda call: call[1]) == [
        (os.rmdir, "top/a", errno.ENOTEMPTY),
        (os.unlink, "top/a/file", errno.EACCES),
        (os.open, "top/b", errno.EACCES),
    ]


def test_onexc_is_given_the_top_as_it_came():
    make("file", "directory/file")
    os.symlink("directory", "link")
    os.mkfifo("fifo")
    for kind in str, os.fsencode, Path:
        assert told(kind("none")) == [(os.lstat, kind("none"), errno.ENOENT)]
        assert told(kind("link")) == [(os.path.islink, kind("link"), errno.ENOTDIR)]
        for path in kind("file"), kind("fifo"):
            assert told(path) == [(step, path, errno.ENOTDIR) for step in (os.scandir, os.rmdir)]
        with unprivileged({"directory": 0o555}):
            assert told(kind("directory"))[-1] == (os.rmdir, kind("directory"), errno.ENOTEMPTY)
    assert told("link/") == [(os.path.islink, "link/", errno.ENOTDIR)]
    assert len(below(".")) == 5


@with_threads
def test_onexc_can_mend_and_try_again(threads):
    make("top/a/locked/file", "top/b/locked/file", "top/closed/below/file")

    def mend(function, path, error):
        assert isinstance(error, PermissionError)
        if function is os.open:
            os.chmod(path, 0o755)
            batchdev.rmtree(path)
        else:
            os.chmod(os.path.dirname(path), 0o755)
            function(path)

    with unprivileged({"top/a/locked": 0o555, "top/b/locked": 0o555, "top/closed": 0}):
        batchdev.rmtree("top", onexc=mend, threads=threads)
    assert os.listdir() == []


@with_threads
def test_onerror_may_be_that_of_shutil(threads):
    make("top/a/file", "top/b/file", "top/c/file")

    def calls_of(rmtree, **options):
        calls = []

        def note(function, path, info):
            assert isinstance(info[1], info[0])
            assert info[2] is info[1].__traceback__
            calls.append((path, function, info[1].errno))

        rmtree("top", False, note, **options)
        return sorted(calls)

    with unprivileged({"top/a": 0o555, "top/b": 0o555}):
        assert calls_of(batchdev.rmtree, threads=threads) == calls_of(shutil.rmtree) != []
        assert told("top", onerror=pytest.fail)


@with_threads
def test_onexc_ends_the_job_by_raising(threads):
    make("top/a/file", "top/b/file")
    calls = []

    def raise_again(_function, path, _error):
        calls.append(path)
        raise  # noqa: PLE0704

    with unprivileged({"top/a": 0o555, "top/b": 0o555}), pytest.raises(PermissionError) as raised:
        batchdev.rmtree("top", onexc=raise_again, threads=threads)
    assert calls == [raised.value.filename]


@with_threads
def test_what_onexc_removes_ahead_is_no_failure(threads):
    make("top/locked/a", "top/locked/sub/file", "top/other/file")
    calls = []

    def remove_all(_function, path, _error):
        calls.append(path)
        os.chmod("top/locked", 0o755)
        batchdev.rmtree("top")

    with unprivileged({"top/locked": 0o555}):
        batchdev.rmtree("top", onexc=remove_all, threads=threads)
    assert calls == ["top/locked/a"]
    assert os.listdir() == []


@with_threads
def test_dir_fd(threads):
    make("parent/in/top/a/file", "parent/in/top/b/file", "in/top/keep", "absolute/file")
    os.symlink("in", "parent/link")
    fd = os.open("parent", os.O_RDONLY)
    batchdev.rmtree("in/top", dir_fd=fd, threads=threads)
    batchdev.rmtree(os.path.abspath("absolute"), dir_fd=fd, threads=threads)
    assert told("link", dir_fd=fd) == [(os.path.islink, "link", errno.ENOTDIR)]
    os.close(fd)
    with pytest.raises(OSError, match=os.strerror(errno.EBADF)):
        batchdev.rmtree("in", dir_fd=fd)
    assert below(".") == [
        f"./{path}"
        for path in ["in", "in/top", "in/top/keep", "parent", "parent/in", "parent/link"]
    ]


@with_threads
def test_one_file_system_removes_all_of_one(threads):
    make("top/a/b/file", "top/c/file")
    batchdev.rmtree("top", one_file_system=True, threads=threads)
    assert os.listdir() == []


def test_bad_arguments_remove_nothing():
    make("top/file")
    for error, options in [
        (TypeError, {"onexc": 1}),
        (TypeError, {"onerror": 1}),
        (TypeError, {"exclude": "file"}),
        (TypeError, {"dir_fd": "3"}),
        (ValueError, {"threads": 0}),
    ]:
        with pytest.raises(error):
            batchdev.rmtree("top", ignore_errors=True, **options)
    assert below("top") == ["top/file"]
