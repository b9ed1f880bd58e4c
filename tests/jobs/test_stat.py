import errno
import os
import pickle
import random
import subprocess
import sys
import tempfile

import pytest

import batchdev
from tests.jobs.support import FIELDS, job, loop, make_files, plain, write


def test_items_and_columns_match_os_stat(backend):
    paths = make_files(20)
    os.symlink(paths[0], "link")
    os.symlink("gone", "dangling")
    os.utime(paths[1], ns=(-1_500_000_001, 1_234_567_890_123_456_789))
    paths += ["link", "dangling", "many", "/dev/null"]
    for follows, one in [(True, os.stat), (False, os.lstat)]:
        assert job(batchdev.stat_many, paths, follow_symlinks=follows) == loop(one, paths)
    stats = batchdev.stat_many(paths, follow_symlinks=False)
    expected = [os.lstat(path) for path in paths]
    for name in FIELDS:
        assert getattr(stats, name).tolist() == [getattr(status, name) for status in expected]


def test_failed_item_is_zero_but_for_errno(backend):
    write("file", b"12345")
    stats = batchdev.stat_many(["gone", "file", "file/x"], return_exceptions=True)
    assert list(stats.errno) == [errno.ENOENT, 0, errno.ENOTDIR]
    assert list(stats.st_size) == [0, 5, 0]
    assert stats.st_mode[0] == stats.st_mtime[2] == 0


def test_neighbours_fail_as_their_whole_paths_do(backend):
    make_files(20)
    near_limit = "./" * 2044 + "many/"
    for directory in ("gone/", "many/0/", near_limit, "many//", "/proc/self/fd/"):
        paths = [directory + name for name in [*map(str, range(990, 1010)), "1", "..", ""]]
        paths += [directory + str(number) for number in range(20)]
        stats = batchdev.stat_many(paths, follow_symlinks=False, return_exceptions=True)
        expected = loop(lambda path: os.lstat(path) and [0, 0], paths)
        assert list(stats.errno) == [outcome[1] for outcome in expected]


def test_it_is_a_sequence():
    stats = batchdev.stat_many([*make_files(3), "gone"], return_exceptions=True)
    items = [plain(item) for item in stats]
    assert [plain(stats[i]) for i in range(-4, 4)] == items * 2
    for part in (slice(1, None), slice(None, None, -2), slice(9, 9)):
        assert [plain(item) for item in stats[part]] == items[part]
    assert stats.index(os.stat("many/1")) == 1
    assert stats.st_size is stats.st_size
    assert [plain(item) for item in pickle.loads(pickle.dumps(stats))] == items
    for index in (4, -5):
        with pytest.raises(IndexError):
            stats[index]
    with pytest.raises(TypeError):
        stats.st_size[0] = 1


def test_time_beyond_64_bits_of_nanoseconds():
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as file:
        os.utime(file.name, ns=(0, 2**63 + 5))
        stats = batchdev.stat_many([file.name])
    assert stats[0].st_mtime_ns == 2**63 + 5
    assert stats.st_mtime[0] == stats[0].st_mtime
    with pytest.raises(OverflowError, match="st_mtime_ns"):
        sum(stats.st_mtime_ns)


@pytest.mark.host
def test_numpy_takes_columns_as_they_are():
    import numpy

    paths = make_files(12)
    stats = batchdev.stat_many(paths)
    for name, kind in [("st_size", "int64"), ("st_ino", "uint64"), ("st_mtime", "float64")]:
        array = numpy.asarray(getattr(stats, name))
        assert array.dtype == kind
        assert not array.flags.owndata
        assert array.tolist() == [getattr(os.stat(path), name) for path in paths]
    assert numpy.asarray(batchdev.stat_many([]).errno).shape == (0,)


def test_names_and_failures_can_be_looked_for():
    os.mkdir("top")
    for name in "a.c", "b.c":
        write(f"top/{name}")
    _, names, stats = next(batchdev.walk("top"))
    assert [name in stats for name in ("a.c", "c.c", stats["b.c"])] == [True, False, True]
    assert (stats.index(names[1]), stats.count("a.c"), names[0] in stats[1:]) == (1, 1, False)
    with pytest.raises(ValueError, match="not among"):
        stats.index(names[0], 1)
    stats = batchdev.stat_many(["top", "gone", "lost"], return_exceptions=True)
    assert [stats.index(item) for item in stats] == [0, 1, 2]


@pytest.mark.parametrize("count", [64, 700, pytest.param(40_000, marks=pytest.mark.host)])
def test_scattered_paths_keep_their_order(backend, count):
    directories = ["", "gone/", *(f"{number}/" for number in range(5))]
    batchdev.mkdir_many(directories[2:])
    names = [f"{directory}f{size}" for directory in directories for size in range(9)]
    for name in names:
        if not name.startswith("gone"):
            write(name, bytes(int(name[-1])))
    paths = random.Random(count).choices([*names, "0/f1/x", "1/", "2/.."], k=count)
    assert job(batchdev.stat_many, paths) == loop(os.stat, paths)


@pytest.mark.host
def test_scattered_paths_are_named_from_their_directories():
    batchdev.mkdir_many(["one/x", "two/x"], parents=True)
    code = "import batchdev; batchdev.stat_many(['one/x', 'two/x'] * 50, threads=1)"
    trace = subprocess.check_output(
        ["strace", "-o/dev/stdout", "-enewfstatat", sys.executable, "-c", code], text=True
    )
    assert trace.count('"x"') == 100
