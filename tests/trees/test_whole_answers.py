"""A job that reads a tree gives the whole answer for the tree that was meant, or raises."""

import contextlib
import errno
import os
import signal

import pytest

import batchdev
from tests.fuse.fixture import fuse  # noqa: F401
from tests.trees.support import below, make, no_spare_descriptors, unprivileged
from tests.trees.test_rmtree import signal_when_read

pytestmark = pytest.mark.usefixtures("no_leaks")


def by_scan(top, **options):
    return (entry.path for entry in batchdev.scan(top, stat=True, **options))


def by_walk(top, **options):
    return (f"{path}/{name}" for path, names, _ in batchdev.walk(top, **options) for name in names)


def bottom_up(top, **options):
    return by_walk(top, topdown=False, **options)


def by_size(top, **options):
    return [batchdev.tree_size(top, **options)]


ITERATORS = [by_scan, by_walk, bottom_up]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("job", [*ITERATORS, by_size])
def test_the_first_failure_is_raised_after_all_the_rest(job, threads):
    make(*(f"top/{name}/file" for name in "abcde"))
    found = []
    with unprivileged({"top/c": 0}):
        with pytest.raises(PermissionError) as raised:
            found.extend(job("top", threads=threads))
        assert sorted(found) == ([] if job is by_size else below("top"))
    assert raised.value.filename == "top/c"


@pytest.mark.parametrize("job", [*ITERATORS, by_size])
def test_a_stat_that_fails_is_raised(job):
    make("top/unsearchable/file")
    with unprivileged({"top/unsearchable": 0o444}), pytest.raises(PermissionError) as raised:
        list(job("top"))
    assert raised.value.filename == "top/unsearchable/file"


@pytest.mark.root
@pytest.mark.parametrize("number", [errno.EIO, errno.ESTALE])
def test_a_listing_that_fails_is_raised(fuse, number):  # noqa: F811
    mock = fuse(f"--fail=readdir:{number}")
    make(f"{mock.backing}/file")
    for job in *ITERATORS, by_size:
        with pytest.raises(OSError, match=os.strerror(number)):
            list(job(str(mock.path.parent)))


@pytest.mark.parametrize("job", [*ITERATORS, by_size])
def test_what_has_gone_is_no_failure(job, on_signal):
    make("top/early/", "top/steady/file")
    on_signal(signal.SIGUSR1, lambda *_: os.rmdir("top/early"))
    with signal_when_read("top", signal.SIGUSR1):
        assert list(job("top", onerror=pytest.fail))
    assert os.listdir("top") == ["steady"]


@pytest.mark.parametrize("spare", [True, False])
@pytest.mark.parametrize("job", ITERATORS)
def test_the_top_is_relative_to_where_the_job_was_made(job, spare):
    make("here/top/a/file", "top/decoy")
    os.chdir("here")
    with contextlib.nullcontext() if spare else no_spare_descriptors():
        paths = job("top")
        os.chdir("..")
        assert sorted(paths) == ["top/a", "top/a/file"]


def test_an_entry_is_still_itself_after_chdir():
    make("here/top/file", "top/file")
    os.chdir("here")
    (entry,), status = batchdev.scan("top"), os.stat("top/file")
    os.chdir("..")
    assert entry.stat() == status
