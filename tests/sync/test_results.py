"""What a run does, and what it tells."""

import asyncio
import ctypes
import errno
import os
import struct
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import batchdev
from batchdev import aio
from batchdev._native import ffi, lib
from tests.copying.support import LONG_AGO, MIB, mount, snapshot, with_own_mounts

from .support import (
    ACCESS,
    NOTE,
    PROGRAM,
    acl,
    as_nobody,
    changes,
    contents,
    failures,
    make,
    stamps,
)

pytestmark = pytest.mark.usefixtures("no_leaks")


def test_counts_and_changes(backend):
    make({"src/same": "1", "src/mode": "2", "src/sub/new": "345", "src/grown": "67"})
    make({"dst/same": "1", "dst/mode": "2", "dst/old/file": "", "dst/grown": "6"})
    os.chmod("src/mode", 0o600)
    os.utime("src", ns=(0, 0))
    inode = os.stat("dst/mode").st_ino
    assert changes(delete=True, dry_run=True) == [
        ("copy", "grown"),
        ("copy", "sub"),
        ("copy", "sub/new"),
        ("delete", "old"),
        ("delete", "old/file"),
        ("update", "."),
        ("update", "mode"),
    ]
    result = batchdev.sync("src", "dst", delete=True)
    assert result._asdict() == {"copied": 3, "updated": 2, "deleted": 2, "unchanged": 1, "bytes": 5}
    assert snapshot("dst") == snapshot("src")
    assert os.stat("dst/mode").st_ino == inode


def test_a_dry_run_makes_no_destination():
    make({"src/a/b": "1"})
    assert changes(b"src/", b"new/dst", dry_run=True) == [("copy", p) for p in (b".", b"a", b"a/b")]
    assert os.listdir() == ["src"]
    batchdev.sync(Path("src"), Path("new/dst"))
    assert contents("new/dst") == {"a/b": "1"}


def test_only_a_checksum_sees_other_contents_of_one_size_and_time():
    make({"src/a": "x" * 200_000 + "1", "dst/a": "x" * 200_000 + "2", "src/b": "1", "dst/b": "1"})
    assert batchdev.sync("src", "dst").copied == 0
    os.utime("dst/b", ns=(0, 0))
    assert changes(checksum=True) == [("copy", "a"), ("update", "b")]
    assert snapshot("dst") == snapshot("src")


def test_holes_stay_holes():
    os.mkdir("src")
    with open("src/sparse", "wb") as file:
        file.seek(8 * MIB)
        file.write(b"end")
    batchdev.sync("src", "dst")
    assert snapshot("dst") == snapshot("src")
    assert os.stat("dst/sparse").st_blocks * 512 < MIB


@pytest.mark.usefixtures("backend", "in_memory")
@pytest.mark.parametrize("side", ["src", "dst"])
@pytest.mark.parametrize("parent", ["a", "a" * 250])
@pytest.mark.parametrize(("name", "value"), [(NOTE, b"1"), (ACCESS, acl(5))])
def test_an_attribute_alone_is_seen_on_either_side(side, parent, name, value):
    make({f"src/{parent}/file": "1"})
    os.chmod(f"src/{parent}/file", 0o771)
    batchdev.sync("src", "dst")
    os.setxattr(f"{side}/{parent}/file", name, value)
    assert changes() == [("update", f"{parent}/file")]
    assert snapshot("dst") == snapshot("src")


@pytest.mark.host
@pytest.mark.usefixtures("in_memory")
def test_attributes_are_seen_by_path_under_a_filter_that_kills_on_newer_calls():
    paths = "near/file", f"{'a' * 250}/file"
    make({f"src/{path}": "1" for path in paths})
    batchdev.sync("src", "dst")
    os.setxattr(f"src/{paths[0]}", NOTE, b"1")
    os.setxattr(f"dst/{paths[1]}", NOTE, b"1")
    # Load the call's number, and kill from 460 on.
    rows = (0x20, 0, 0, 0), (0x35, 0, 1, 460), (6, 0, 0, 0x80000000), (6, 0, 0, 0x7FFF0000)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *row) for row in rows))
    prctl = ctypes.CDLL(None).prctl

    def confine():
        assert prctl(38, *map(ctypes.c_long, (1, 0, 0, 0))) == 0  # PR_SET_NO_NEW_PRIVS
        assert prctl(22, 2, struct.pack("HP", len(rows), ctypes.addressof(code))) == 0

    subprocess.run([PROGRAM, "sync", "src/", "dst"], preexec_fn=confine, check=True)
    assert snapshot("dst") == snapshot("src")


@pytest.mark.host
@pytest.mark.usefixtures("in_memory")
def test_deleting_in_more_directories_than_are_remembered():
    below = [f"{index // 100}/{index}" for index in range(17_000)]
    batchdev.mkdir_many([f"{top}/{path}" for top in ("src", "dst") for path in below], parents=True)
    batchdev.write_many((f"dst/{path}/extra", b"") for path in below)
    assert batchdev.sync("src", "dst", delete=True).deleted == len(below)
    assert changes(delete=True) == []


def test_few_descriptors_are_enough():
    deep = "/".join("d" * 30)
    make({f"src/{deep}/a": "1", "src/d/e/b": "2", f"dst/{deep}/{deep}/old": ""})
    os.link(f"src/{deep}/a", "src/d/e/a")
    command = 'ulimit -n 14 && exec "$0" sync --delete src/ dst'
    subprocess.run(["sh", "-c", command, PROGRAM], check=True)
    assert snapshot("dst") == snapshot("src")


@pytest.mark.parametrize("threads", [1, 4])
def test_hard_links_across_many_directories(threads):
    make({"src/file": "1"} | {f"src/{index}": None for index in range(40)})
    for index in range(40):
        os.link("src/file", f"src/{index}/link")
    assert batchdev.sync("src", "dst", threads=threads).bytes == 1
    assert os.stat("dst/file").st_nlink == 41


@pytest.mark.usefixtures("in_memory")
def test_a_tree_deeper_than_any_path():
    def dig(top):
        fd = os.open(".", os.O_RDONLY)
        for name in [top] + ["d" * 200] * 40:
            os.mkdir(name, dir_fd=fd)
            fd, parent = os.open(name, os.O_RDONLY, dir_fd=fd), fd
            os.close(parent)
        os.close(fd)

    dig("src")
    assert batchdev.sync("src", "dst").copied == 41
    dig("dst/extra")
    assert batchdev.sync("src", "dst", delete=True).deleted == 41
    batchdev.rmtree("src")
    batchdev.rmtree("dst")


def test_gitignore_neither_copies_nor_deletes():
    make({"src/.gitignore": "*.o\n", "src/a.o": "", "src/a.c": "", "src/.git/HEAD": ""})
    make({"dst/b.o": "", "dst/gone/c.o": "", "dst/gone/c.c": ""})
    batchdev.sync("src", "dst", delete=True, gitignore=True)
    assert set(contents("dst")) - {".git/HEAD"} == {".gitignore", "a.c", "b.o", "gone/c.o"}


def one_file_system():
    make({"src/mount": None, "src/file": "", "dst/mount/kept": "", "dst/other": None})
    mount("-t", "tmpfs", "none", "src/mount")
    mount("-t", "tmpfs", "none", "dst/other")
    make({"src/plain": None, "dst/plain": None})
    mount("-t", "tmpfs", "none", "dst/plain")
    make({"src/mount/unseen": "", "dst/other/kept": "", "dst/plain/kept": ""})
    batchdev.sync("src", "dst", delete=True, one_file_system=True)
    assert set(contents("dst")) == {"file", "mount/kept", "other/kept", "plain/kept"}
    assert os.stat("dst/mount").st_mode == os.stat("src/mount").st_mode


def test_one_file_system():
    with_own_mounts(one_file_system)


def test_callbacks_come_in_the_callers_thread():
    make({f"src/{index}/{name}": "12" for index in range(30) for name in "abc"})
    threads, totals = set(), []
    batchdev.sync(
        "src",
        "dst",
        onchange=lambda *_: threads.add(threading.get_ident()),
        progress=lambda *counts: totals.append(counts),
        threads=4,
    )
    assert threads == {threading.get_ident()}
    assert totals[-1] == (121, 180)


def test_from_c_with_a_directory_descriptor():
    make({"top/src/a": "1"})
    fd = os.open("top", os.O_PATH)
    wrong = ffi.new("struct batchdev_sync_settings *", {"flags": 1 << 40})
    assert lib.batchdev_sync(fd, b"src", b"dst", wrong, ffi.NULL, ffi.NULL) == -errno.EINVAL
    assert lib.batchdev_sync(fd, b"lost", b"dst", *[ffi.NULL] * 3) == -errno.ENOENT
    assert os.listdir("top") == ["src"]
    assert lib.batchdev_sync(fd, b"src", b"dst", *[ffi.NULL] * 3) == 0
    os.close(fd)
    assert contents("top/dst") == {"a": "1"}


def test_aio():
    make({"src/a": "1"})
    assert asyncio.run(aio.sync("src", "dst")).copied == 2
    assert contents("dst") == {"a": "1"}


@pytest.mark.parametrize(
    ("keywords", "kind"),
    [({"onchange": 1}, TypeError), ({"exclude": ["["]}, ValueError), ({"threads": 0}, ValueError)],
)
def test_bad_arguments_change_nothing(keywords, kind):
    make({"src/a": "1"})
    with pytest.raises(kind):
        batchdev.sync("src", "dst", **keywords)
    assert os.listdir() == ["src"]


@pytest.mark.root
@pytest.mark.parametrize("step", [100, 10**7, 10**9, 2 * 10**9])
def test_a_second_run_changes_nothing_where_times_are_coarse(fuse, step):
    dst = fuse(f"--time-step={step}").path
    make({"src/sub/a": "1", "src/b": "2"})
    os.symlink("b", "src/link")
    os.utime("src/b", ns=(0, LONG_AGO + 10**9))
    batchdev.sync("src", dst)
    assert changes(dst=dst) == changes(dst=dst, dry_run=True) == []
    os.utime("src/b", ns=(0, LONG_AGO + 2 * 10**9))
    assert changes(dst=dst) == [("copy", "b")]


@pytest.mark.root
@pytest.mark.parametrize("switch", [f"--fail=chown:{errno.EPERM}", "--no-xattrs", "--fail=link:1"])
@pytest.mark.usefixtures("in_memory")
def test_a_second_run_changes_nothing_where_something_is_refused(fuse, switch):
    mock = fuse(switch)
    make({"src/sub/a": "1", "src/b": "2"})
    os.link("src/b", "src/sub/b")
    os.symlink("b", "src/link")
    for path in "src/sub", "src/sub/a", "src/b":
        os.setxattr(path, NOTE, b"1")
        os.setxattr(path, ACCESS, acl(5))
        os.chown(path, 7, 8)
    os.lchown("src/link", 7, 8)
    batchdev.sync("src", mock.path)
    before = stamps(mock.backing)
    assert changes(dst=mock.path) == []
    assert contents(mock.path) == contents("src")
    after = stamps(mock.backing)
    assert all(after[path] == before[path] for path in before if not os.path.isdir(path))


@pytest.mark.root
@pytest.mark.usefixtures("in_memory")
def test_a_user_mirrors_what_is_read_only_or_belongs_to_others():
    make({"src/closed/sub/a": "1", "src/theirs": "2"})
    os.chmod("src/closed", 0o055)
    os.chmod("src", 0o777)

    def check():
        make({"src/fixed/old/a": "", "src/fixed/b": ""})
        os.chmod("src/fixed/b", 0o444)
        os.chmod("src/fixed/old", 0o555)
        assert failures() == []
        assert os.stat("dst/closed").st_mode & 0o777 == 0o055
        assert changes() == []
        os.chmod("src/fixed/old", 0o755)
        batchdev.rmtree("src/fixed/old")
        os.chmod("src/fixed/b", 0o644)
        if NOTE.startswith("user."):
            os.setxattr("src/fixed/b", NOTE, b"1")
        os.chmod("src/fixed/b", 0o444)
        os.chmod("src/fixed", 0o555)
        batchdev.sync("src", "dst", delete=True)
        assert snapshot("dst/fixed") == snapshot("src/fixed")

    as_nobody(check)
    assert contents("dst/closed") == {"sub/a": "1"}


@pytest.mark.host
@pytest.mark.usefixtures("in_memory")
def test_memory_does_not_grow_with_the_tree():
    def peak(count):
        paths = [f"{count}/{index // 1000}/{index // 25}/{index}" for index in range(count)]
        batchdev.mkdir_many({os.path.dirname(path) for path in paths}, parents=True)
        batchdev.write_many((path, b"") for path in paths)
        code = f"""import batchdev
for _ in range(2): batchdev.sync("{count}", "{count}.copy", delete=True, threads=2)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])"""
        return int(subprocess.check_output([sys.executable, "-c", code]))

    assert peak(40_000) < peak(4000) + 1024


def test_relative_tops_start_at_dir_fd():
    make({"base/src/kept": "same", "base/src/sub/new": "new", "base/dst/extra": "old"})
    make({"base/dst/kept": "same", "src/decoy": "source", "dst/decoy": "destination"})
    os.setxattr("base/src/kept", NOTE, b"note")
    decoys = stamps("src") | stamps("dst")
    fd = os.open("base", os.O_RDONLY)
    try:
        told = changes(delete=True, dir_fd=fd)
        assert changes(delete=True, dir_fd=fd) == []
    finally:
        os.close(fd)
    assert {("copy", "sub/new"), ("update", "kept"), ("delete", "extra")} <= set(told)
    assert contents("base/dst") == {"kept": "same", "sub/new": "new"}
    assert os.getxattr("base/dst/kept", NOTE) == b"note"
    assert stamps("src") | stamps("dst") == decoys
