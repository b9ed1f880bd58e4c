"""What a run must never do, however it ends."""

import errno
import os
import shutil
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

import pytest

import batchdev
from tests.copying.support import LONG_AGO, MIB, mount, resize_tmpfs, snapshot, with_own_mounts

from .support import NOTE, PROGRAM, as_nobody, changes, contents, failures, make, stamps

pytestmark = pytest.mark.usefixtures("no_leaks")
LOOKALIKES = {".tmp0123456789abcdef": "mine", ".tmp": "mine", ".a.XXXXXX": "mine"}


@pytest.mark.root
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_cut_short_is_finished_by_the_next(fuse, number):
    mock = fuse(f"--signal=write:5:{number}")
    new = dict.fromkeys("abc", "n" * 300000)
    make({f"src/{name}": text for name, text in new.items()})
    old = dict.fromkeys("abc", "old") | LOOKALIKES
    make({f"{mock.backing}/{name}": text for name, text in old.items()})
    command = [PROGRAM, "sync", "--delete", "src/", mock.path]
    assert subprocess.run(command, check=False).returncode == -number

    left = contents(mock.backing)
    assert all(left[name] in (text, new.get(name)) for name, text in old.items())
    assert "old" in left.values()
    assert len(left) == len(old) + (number == signal.SIGKILL)
    assert batchdev.sync("src", mock.path).deleted == 0
    assert contents(mock.backing) == new | LOOKALIKES


def fill_a_disk():
    os.mkdir("dst")
    mount("-t", "tmpfs", "-o", "size=1m", "none", "dst")
    make({"src/large": "n" * 2 * MIB, "src/small": "new", "dst/large": "old"})
    assert failures() == [("src/large", errno.ENOSPC)]
    assert contents("dst") == {"large": "old", "small": "new"}
    resize_tmpfs("dst", "4m")
    assert changes() == [("copy", "large")]


def test_a_full_disk():
    with_own_mounts(fill_a_disk)


def test_nothing_is_deleted_without_delete():
    make({"src/full": "1", "src/empty": "2", "src/was_file/a": "3"})
    make({"dst/full/kept": "4", "dst/empty": None, "dst/was_file": "", "dst/extra": "5"})
    assert failures(dry_run=True) == failures() == [("src/full", errno.ENOTEMPTY)]
    assert contents("dst") == {"full/kept": "4", "empty": "2", "was_file/a": "3", "extra": "5"}
    with pytest.raises(OSError, match="in the way"):
        batchdev.sync("src", "dst")
    batchdev.sync("src", "dst", delete=True)
    assert snapshot("dst") == snapshot("src")


@pytest.mark.parametrize("threads", [1, 4])
def test_deleting_comes_after_all_copying(threads):
    make({f"{top}/{index}/{top}": "" for index in range(20) for top in ("src", "dst")})

    def onchange(change, _):
        if change == "delete":
            assert all(os.path.exists(f"dst/{index}/src") for index in range(20))
            raise KeyError

    with pytest.raises(KeyError):
        batchdev.sync("src", "dst", delete=True, onchange=onchange, threads=threads)


def test_a_handler_that_raises_ends_the_run_before_any_deleting():
    make({"src/a": "1", "dst/extra": "2"})
    with pytest.raises(ZeroDivisionError):
        batchdev.sync("src", "dst", delete=True, onchange=lambda *_: 1 / 0)
    assert "extra" in contents("dst")


def test_nothing_excluded_is_deleted():
    kept = {"a.o": "", "gone/deep/b.o": "", "gone/kept": "", "cache/c": "", "file/d.o": ""}
    make({f"dst/{path}": "" for path in [*kept, "gone/deep/e", "kept", "file/f"]})
    make({"src/cache": "", "src/file": "", "src/g.o": ""})
    told = failures(delete=True, exclude=["*.o", "/gone/kept", "cache/"])
    assert told == [("src/cache", errno.ENOTEMPTY), ("src/file", errno.ENOTEMPTY)]
    assert contents("dst") == kept


@pytest.mark.root
@pytest.mark.usefixtures("in_memory")
@pytest.mark.parametrize(("mode", "failed"), [(0o000, "src/a"), (0o444, "src/a/sub")])
def test_nothing_is_deleted_below_what_could_not_be_read(mode, failed):
    def check():
        make({"src/a/sub": None, "dst/a/extra": "", "dst/a/sub/extra": "", "dst/extra": ""})
        os.chmod("src/a", mode)
        assert failures(delete=True) == [(failed, errno.EACCES)]

    as_nobody(check)
    assert set(contents("dst")) == {"a/extra", "a/sub/extra"}


@pytest.mark.root
def test_nor_below_a_listing_that_fails(fuse):
    mock = fuse(f"--fail=readdir:{errno.EIO}")
    make({f"{mock.backing}/a": "", "dst/extra": ""})
    assert failures(mock.path, delete=True) == [(str(mock.path), errno.EIO)]
    assert set(contents("dst")) == {"extra"}


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_source_that_is_missing_or_empty(dry_run):
    make({"dst/a": "1"})
    with pytest.raises(FileNotFoundError):
        batchdev.sync("src", "new", dry_run=dry_run)
    assert failures("dst/a", "new", dry_run=dry_run) == [("dst/a", errno.ENOTDIR)]
    os.mkdir("src")
    assert failures(dst="dst/a", dry_run=dry_run) == [("dst/a", errno.ENOTDIR)]
    before = stamps(".")
    with pytest.raises(OSError, match="allow_empty"):
        batchdev.sync("src", "dst", delete=True, dry_run=dry_run)
    assert stamps(".") == before
    assert not os.path.exists("new")
    assert batchdev.sync("src", "dst", delete=True, allow_empty=True, dry_run=dry_run).deleted == 1


@pytest.mark.parametrize(
    "change",
    [partial(os.rename, "src/photos", "src/pictures"), partial(shutil.rmtree, "src/photos")],
)
def test_a_source_that_is_moved_or_emptied_before_the_deleting(change):
    make({"src/photos/a": "1", "dst/extra": "2"})
    time.sleep(0.02)  # Into another tick of the clock that stamps files.

    def onchange(_, path):
        if path == "photos/a":
            change()

    assert ("src", errno.EAGAIN) in failures(delete=True, onchange=onchange)
    assert contents("dst") == {"photos/a": "1", "extra": "2"}


@pytest.mark.root
@pytest.mark.usefixtures("in_memory")
def test_an_old_owner_gains_nothing():
    make({"src/program": "good", "dst/program": "evil"})
    os.chown("dst", 7, 0)
    os.chown("dst/program", 7, 0)
    os.chmod("src/program", 0o4755)
    owners = []
    result = batchdev.sync("src", "dst", onchange=lambda *_: owners.append(os.stat("dst").st_uid))
    assert (owners, result.updated, contents("dst")) == ([0, 0], 2, {"program": "good"})


def test_a_source_that_is_swapped_before_the_deleting():
    make({"src/a": "1", "dst/extra": "2"})

    def swap(_, path):
        if path == "a":
            os.rename("src", "moved")
            os.mkdir("src")

    assert failures(delete=True, onchange=swap) == [("src", errno.ESTALE)]
    assert contents("dst") == {"a": "1", "extra": "2"}


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize(
    ("src", "dst"),
    [("a", "a"), ("a", "link"), ("a", "a/b"), ("a", "link/new/er"), ("a/b", "a"), ("link/b", ".")],
)
def test_trees_that_contain_each_other(src, dst, dry_run):
    make({"a/b/file": "1"})
    os.symlink("a", "link")
    before = stamps(".")
    assert failures(src, dst, delete=True, dry_run=dry_run) == [(src, errno.EINVAL)]
    assert stamps(".") == before


def test_unless_the_inner_is_excluded():
    make({"a/file": "1"})
    for _ in range(2):
        batchdev.sync("a", "a/sub/copy", delete=True, exclude=["/sub/copy"])
    assert contents("a") == {"file": "1", "sub/copy/file": "1"}
    make({"a/sub/copy/new": "2"})
    batchdev.sync("a/sub/copy", "a", delete=True, exclude=["copy"])
    assert contents("a") == {"file": "1", "new": "2", "sub/copy/file": "1", "sub/copy/new": "2"}


@pytest.mark.parametrize("delete", [False, True])
def test_no_link_is_written_through(delete):
    make({"src/file": "new", "src/sub/a": "new", "src/dangling": "", "outside/a": "old"})
    os.mkdir("dst")
    for name, target in ("file", "/a"), ("sub", ""), ("dangling", "/b"), ("extra", ""):
        os.symlink(f"../outside{target}", f"dst/{name}")
    before = stamps("outside")
    batchdev.sync("src", "dst", delete=delete)
    assert contents("dst") == contents("src")
    assert stamps("outside") == before


@pytest.mark.parametrize("checksum", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        lambda path: os.chmod(path, 0o600),
        lambda path: os.utime(path, ns=(0, 0)),
        lambda path: os.setxattr(path, NOTE, b"1"),
        lambda path: Path(path).write_text("other"),
    ],
)
@pytest.mark.usefixtures("in_memory")
def test_an_older_snapshot_is_left_as_it_was(change, checksum):
    make({"src/changed": "1", "src/same": "2"})
    batchdev.sync("src", "older")
    shutil.copytree("older", "dst", copy_function=os.link)
    before = snapshot("older")
    change("src/changed")
    batchdev.sync("src", "dst", checksum=checksum)
    assert snapshot("older") == before
    assert snapshot("dst") == snapshot("src")
    assert os.path.samefile("dst/same", "older/same")


@pytest.mark.root
@pytest.mark.parametrize("keeps_time", [False, True])
def test_a_file_that_changes_while_it_is_copied_is_copied_again(fuse, keeps_time):
    mock = fuse(f"--hold=write:{os.getcwd()}/hold")
    make({"src/a": "o" * 100, "./hold": ""})
    with subprocess.Popen([PROGRAM, "sync", "src/", mock.path]) as run:
        while not mock.calls("write") and run.poll() is None:
            time.sleep(0.01)
        Path("src/a").write_text("n" * 100)
        if keeps_time:
            os.utime("src/a", ns=(LONG_AGO, LONG_AGO))
        os.unlink("hold")
    assert contents(mock.path) == {"a": "o" * 100}
    assert changes(dst=mock.path) == [("copy", "a")]
    assert contents(mock.path) == contents("src")


@pytest.mark.root
def test_a_change_just_after_a_run_is_seen_where_times_are_coarse(fuse):
    dst = fuse(f"--time-step={10**9}").path
    os.mkdir("src")
    for text in "12":
        Path("src/a").write_text(text)
        batchdev.sync("src", dst)
        assert contents(dst) == {"a": text}
