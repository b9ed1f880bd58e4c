"""The keywords that every job on a tree takes mean the same in each."""

import contextlib
import errno
import os
import subprocess

import pytest

import batchdev
from tests.trees.support import below, make, make_links, unprivileged

pytestmark = pytest.mark.usefixtures("no_leaks")


# Each gives the number of files that it reached below "top".
def scan(**options):
    return sum(not entry.is_dir() for entry in batchdev.scan("top", **options))


def walk(**options):
    listings = batchdev.walk("top", **options)
    return sum(mode >> 12 != 4 for _, _, stats in listings for mode in stats.st_mode)


def tree_size(**options):
    return batchdev.tree_size("top", **options).files


def count_files():
    return sum(map(os.path.isfile, below(".")))


def copytree(**options):
    before = count_files()
    batchdev.copytree("top", "copy", **options)
    return count_files() - before


def rmtree(**options):
    before = count_files()
    batchdev.rmtree("top", **options)
    return before - count_files()


each_job = pytest.mark.parametrize("job", [scan, walk, tree_size, copytree, rmtree])
with_threads = pytest.mark.parametrize("threads", [1, 4])


@each_job
@with_threads
def test_exclude(job, threads):
    make("top/a/file", "top/a/x.o", "top/b/deep/file", "top/skip/file", "top/file")
    assert job(exclude=["*.o", "skip", "top"], threads=threads) == 3


@each_job
def test_dir_fd(job):
    make("parent/top/a/file", "parent/top/file", "top/decoy")
    fd = os.open("parent", os.O_RDONLY)
    assert job(dir_fd=fd) == 2
    os.close(fd)
    with pytest.raises(OSError, match=os.strerror(errno.EBADF)):
        job(dir_fd=fd)
    assert sorted(os.listdir()) == ["parent", "top"]
    assert os.listdir("top") == ["decoy"]


def test_an_entry_is_relative_to_dir_fd():
    make("parent/top/file", "top/file")
    fd = os.open("parent", os.O_RDONLY)
    (entry,) = batchdev.scan("top", dir_fd=fd)
    assert (entry.path, entry.stat()) == ("top/file", os.stat("parent/top/file"))
    os.close(fd)


@each_job
@with_threads
def test_onerror(job, threads):
    make(*(f"top/{name}/file" for name in "abcde"))
    errors = []
    with unprivileged({"top/c": 0}):
        assert job(onerror=errors.append, threads=threads) == 4
    assert (errors[0].errno, errors[0].filename) == (errno.EACCES, "top/c")
    assert [error.filename for error in errors[1:]] == (["top"] if job is rmtree else [])


@pytest.mark.root
@each_job
def test_one_file_system(job):
    make("top/a/file", "top/a/mounted/")
    errors = []
    with contextlib.ExitStack() as stack:
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "mode=750", "none", "top/a/mounted"], check=True
        )
        stack.callback(subprocess.run, ["umount", "top/a/mounted"], check=True)
        make("top/a/mounted/file")
        assert job(one_file_system=True, onerror=errors.append) == 1
        assert os.listdir("top/a/mounted") == ["file"]
    assert [error.errno for error in errors[:1]] == ([errno.EXDEV] if job is rmtree else [])
    if job is copytree:
        assert os.stat("copy/a/mounted").st_mode & 0o777 == 0o750


@with_threads
def test_rmtree_keeps_only_what_is_excluded_and_above_it(threads):
    make(*(f"top/{a}/{b}/file" for a in range(6) for b in range(3)), "top/4/1/keep", "top/keep/x")
    make_links("top/5/large", 1500)
    make("top/5/large/keep")
    batchdev.rmtree("top", exclude=["keep"], threads=threads)
    kept = ["4", "4/1", "4/1/keep", "5", "5/large", "5/large/keep", "keep", "keep/x"]
    assert below("top") == [f"top/{path}" for path in kept]
