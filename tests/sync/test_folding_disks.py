"""Real file systems that fold case, which the mock only imitates."""

import errno
import os
import subprocess

import pytest

from .support import changes, contents, failures, make

pytestmark = [pytest.mark.driver, pytest.mark.stock_kernel]

MKFS = {
    "ext4": "mkfs.ext4 -q -b 4096 -O casefold",
    "vfat": "mkfs.vfat",
    "exfat": "mkfs.exfat",
}


def shell(command):
    subprocess.run(command, shell=True, check=True, stdout=subprocess.DEVNULL)


@pytest.fixture(params=MKFS)
def remount(request):
    """Mount a disk whose disk/dst folds. remount() drops the spellings that the kernel caches."""
    kind = request.param
    mount = f"mount -t {kind} -o loop image disk"
    shell(f"modprobe -a loop {kind} nls_cp437 nls_ascii nls_utf8")
    shell(f"truncate -s 16M image && {MKFS[kind]} image && mkdir disk && {mount} && mkdir disk/dst")
    if kind == "ext4":
        shell("chattr +F disk/dst")
    yield lambda: shell(f"umount disk && {mount}")
    shell("umount disk")


DST = "disk/dst"


@pytest.mark.parametrize("cached", [False, True])
def test_a_changed_case_is_renamed(remount, cached):
    make({"src/a": "old", "src/d/same": "same", "src/d/gone": "gone"})
    assert failures(dst=DST) == []
    make({f"{DST}/d/keep": "only copy"})
    os.rename("src/a", "src/A")
    os.rename("src/d", "src/D")
    os.unlink("src/D/gone")
    make({"src/A": "newer"})
    if not cached:
        remount()
    told = changes(dst=DST, delete=True, exclude=["keep"])
    assert [path for change, path in told if change != "update"] == ["A", "D/gone"]
    remount()
    assert contents(DST) == contents("src") | {"D/keep": "only copy"}
    assert changes(dst=DST, delete=True, exclude=["keep"]) == []


def test_a_changed_case_beyond_ascii_loses_nothing(remount):
    """vfat folds only ASCII, and there this is one file gone and another new."""
    make({"src/É": "newer", f"{DST}/é": "old"})
    remount()
    assert failures(dst=DST, delete=True) == []
    remount()
    assert contents(DST) == {"É": "newer"}


def test_colliding_files_are_an_error_in_every_run(remount):
    make({"src/name": "1", "src/NAME": "22"})
    for _ in range(2):
        [(path, number)] = failures(dst=DST, delete=True)
        remount()
        winner = {"NAME": "22"} if path == "src/name" else {"name": "1"}
        assert (number, contents(DST)) == (errno.EEXIST, winner)


def test_nothing_is_deleted_from_colliding_directories(remount):
    make({"src/a/x": "1", "src/A/y": "2", f"{DST}/a/y": "2"})
    remount()
    assert failures(dst=DST, delete=True) == [("src/A", errno.EEXIST)]
    assert contents(DST) == {"a/x": "1", "a/y": "2"}
