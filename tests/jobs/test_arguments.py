"""What every job takes, and how it reports failures."""

import os
from pathlib import Path

import pytest

import batchdev
from batchdev._core.inputs import INPUT_BATCH_ITEMS
from tests.jobs.support import job, loop, make_files, read, write

PATH_JOBS = [
    (batchdev.stat_many, os.stat),
    (batchdev.read_many, read),
    (batchdev.readlink_many, os.readlink),
    (batchdev.unlink_many, os.unlink),
]
TAKE_PATHS = [many for many, _ in PATH_JOBS] + [batchdev.Sampler]


def test_failures_match_the_standard_library(backend):
    write("file")
    os.mkdir("directory")
    os.symlink("loop", "loop")
    paths = ["gone", b"gone\xfe", "gone\udcfe", Path("gone"), "", "file/x", "loop/x", "n" * 256]
    paths += ["directory/" + "./" * 2048 + "x"]
    for many, one in PATH_JOBS:
        assert job(many, paths) == loop(one, map(os.fspath, paths))


def test_first_failure_is_raised_after_every_item_is_tried(backend):
    write("last")
    with pytest.raises(FileNotFoundError) as caught:
        batchdev.unlink_many(["first", ".", "last"])
    assert caught.value.filename == "first"
    assert not os.listdir()
    with pytest.raises(NotADirectoryError):
        batchdev.stat_many([".", "/dev/null/x", "gone"])


def test_named_backend_does_the_work(backend):
    paths = make_files(20)
    with batchdev.Report() as report:
        batchdev.read_many(paths)
    assert (report.backend, report.calls) == (backend, 80)
    assert report.crossings == 80 if backend == "emulator" else report.crossings < 40


def test_dir_fd(backend, here):
    os.mkdir("d", dir_fd=here)
    paths = [f"d/{number}" for number in range(20)]
    os.symlink("d/0", "link", dir_fd=here)
    for atomic in (False, True):
        items = [(path, b"x" * (1 + atomic)) for path in paths]
        batchdev.write_many(items, dir_fd=here, atomic=atomic, fsync=True)
        assert batchdev.read_many(paths, dir_fd=here) == [data for _, data in items]
    assert sum(batchdev.stat_many(paths, dir_fd=here).st_size) == 40
    assert batchdev.readlink_many(["link"], dir_fd=here) == ["d/0"]
    assert batchdev.unlink_many(paths, dir_fd=here) == [None] * 20
    assert os.listdir("../d") == os.listdir() == []


def test_any_iterable():
    paths = make_files(3)
    for kind in (tuple, iter, dict.fromkeys, lambda paths: map(Path, paths)):
        assert batchdev.read_many(kind(paths)) == [path.encode() for path in paths]
    with os.scandir("many") as entries:
        batchdev.unlink_many(entries)
    assert not os.listdir("many")


def test_no_items(backend):
    assert all(len(many([])) == 0 for many, _ in PATH_JOBS)
    assert batchdev.write_many([]) == batchdev.send_many([], b"x") == []
    assert batchdev.Sampler([]).sample() == []


def test_lone_path_is_refused():
    for function in [*TAKE_PATHS, batchdev.write_many]:
        for lone in ("ab", b"ab", Path("ab"), ""):
            with pytest.raises(TypeError, match="lone"):
                function(lone)


def test_wrong_path_is_refused_before_any_effect():
    write("kept")
    for function in TAKE_PATHS:
        for wrong, error in [(1, TypeError), (None, TypeError), ("a\0b", ValueError)]:
            with pytest.raises(error):
                function(["kept", wrong])
        with pytest.raises(UnicodeEncodeError):
            function(["kept", "\ud800"])
    assert os.listdir() == ["kept"]


def test_wrong_pair_is_refused_before_any_effect():
    for wrong in ["ab", b"ab", 1, ("a",), ("a", b"", b""), ("a", "text"), ("a", 3), ("a", [1])]:
        with pytest.raises((TypeError, ValueError)):
            batchdev.write_many([("first", b"x"), wrong])
    assert not os.listdir()


def test_wrong_options_are_refused():
    for options in [{"dir_fd": "."}, {"dir_fd": 2**40}, {"mode": -1}, {"mode": "w"}]:
        with pytest.raises((TypeError, ValueError, OverflowError)):
            batchdev.write_many([("a", b"")], **options)
    for max_size, error in [(-1, ValueError), (1.5, TypeError)]:
        with pytest.raises(error):
            batchdev.read_many(["/dev/null"], max_size=max_size)
    assert not os.listdir()


def test_error_from_the_iterable_comes_through():
    with pytest.raises(ZeroDivisionError):
        batchdev.stat_many(str(1 / number) for number in (1, 0))


@pytest.mark.host
def test_long_list_is_checked_whole_before_any_effect():
    write("kept")
    with pytest.raises(TypeError):
        batchdev.unlink_many(["kept"] * (2 * INPUT_BATCH_ITEMS) + [None])
    assert os.listdir() == ["kept"]


@pytest.mark.host
def test_order_and_failures_across_input_batches():
    paths = [*make_files(6), "gone"] * (INPUT_BATCH_ITEMS // 3)
    for many, one in reversed(PATH_JOBS[:3]):
        assert job(many, iter(paths)) == loop(one, paths[:7]) * (len(paths) // 7)
    failed = [error is not None for error in job(batchdev.unlink_many, paths)]
    assert failed == [False] * 6 + [True] * (len(paths) - 6)
