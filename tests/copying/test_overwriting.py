"""A copy never costs the file that was there: that is replaced whole, or written as cp does."""

import errno
import os
import resource
import shutil
import signal

import pytest

import batchdev
from tests.jobs.support import pattern, read, soft_limit, write
from tests.trees.support import NOBODY, make, unprivileged

from .support import (
    GROUP,
    MIB,
    USER,
    errors_of,
    facts,
    failures_of,
    in_group,
    mount,
    rights,
    set_rights,
    with_own_mounts,
)

root = pytest.mark.root


def as_list(top):
    return errors_of([("src/file", f"{top}/file")])[0]


def as_tree(top):
    return next((number for *_, number in failures_of("src", top, dirs_exist_ok=True)), None)


both = pytest.mark.parametrize("copy", [as_list, as_tree])


@root
@both
def test_the_owner_and_other_attributes_stay(backend, copy):
    make("src/file", "dst/file", "theirs")
    os.setxattr("src/file", "trusted.both", b"new")
    for name in "dst/file", "theirs":
        set_rights(name, USER, GROUP, 0o600)
        os.setxattr(name, "trusted.both", b"old")
        os.setxattr(name, "trusted.own", b"old")
    with open("dst/file", "rb") as reader:
        assert copy("dst") is None
        assert reader.read() == b"dst/file"
    shutil.copy2("src/file", "theirs")
    assert (facts("dst/file"), rights("dst/file")) == (facts("theirs"), rights("theirs"))


@root
@both
@pytest.mark.parametrize("call", ["write", "close", "rename"])
def test_a_failure_keeps_the_old_contents(fuse, copy, call):
    make("src/file")
    mock = fuse(f"--fail={call}:{errno.EIO}")
    write(mock.backing / "file", b"old")
    assert copy(mock.path) == errno.EIO
    assert (os.listdir(mock.backing), read(mock.backing / "file")) == (["file"], b"old")


@root
@both
def test_a_refused_write_is_not_tried_again_in_place(fuse, copy):
    make("src/file")
    mock = fuse(f"--fail=write:{errno.EPERM}")
    write(mock.backing / "file", b"old")
    assert (copy(mock.path), read(mock.backing / "file")) == (errno.EPERM, b"old")


@root
@both
def test_ctrl_c_keeps_the_old_contents(fuse, on_signal, copy):
    make("src/")
    write("src/file", pattern(300_000))
    mock = fuse(f"--signal=write:1:{signal.SIGUSR1:d}")
    write(mock.backing / "file", b"old")
    on_signal(signal.SIGUSR1, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        copy(mock.path)
    assert (os.listdir(mock.backing), read(mock.backing / "file")) == (["file"], b"old")


def test_links_see_the_copy(no_leaks):
    make("file", "d/target", "hard", "open")
    os.symlink("target", "d/second")
    os.symlink(os.path.abspath("d/second"), "first")
    os.symlink("d/made", "dangling")
    os.link("hard", "other")
    with open("open", "rb") as held:
        names = "first", "dangling", "hard", f"/proc/self/fd/{held.fileno()}"
        batchdev.copy_many([("file", name) for name in names])
        assert held.read() == b"file"
    assert all(facts(name) == facts("file") for name in ("d/target", "d/made", "other"))
    assert all(map(os.path.islink, ["first", "d/second", "dangling"]))


@pytest.mark.host
def test_write_protection_counts_as_for_copy2():
    make("file", "protected")
    with unprivileged({"protected": 0o444}):
        assert errors_of([("file", "protected")]) == [errno.EACCES]
    assert read("protected") == b"protected"


@root
@both
@pytest.mark.parametrize("directory_mode", [0o755, 0o777])
def test_a_file_that_can_only_be_written_in_place(copy, directory_mode):
    """Its directory can't be written, or a new file couldn't have its owner."""
    make("src/file", "dst/file")
    with in_group(NOBODY), unprivileged({"src/file": 0o666, "dst/file": 0o666}):
        os.seteuid(0)
        set_rights("dst", 0, 0, directory_mode)
        set_rights("dst/file", USER, GROUP, 0o666)
        os.seteuid(NOBODY)
        # Only its owner may set its times.
        assert copy("dst") == errno.EPERM
        assert (read("dst/file"), rights("dst/file")) == (b"src/file", (USER, GROUP, 0o666))
    assert os.listdir("dst") == ["file"]


@root
@both
def test_a_failed_write_keeps_a_file_whose_owner_cannot_be_given(copy):
    make("src/", "dst/file")
    write("src/file", pattern(9000))
    os.chown("dst/file", USER, GROUP)
    with unprivileged({"dst/file": 0o666}), soft_limit(resource.RLIMIT_FSIZE, 4096):
        assert copy("dst") == errno.EFBIG
    assert (os.listdir("dst"), read("dst/file")) == (["file"], b"dst/file")


@root
def test_a_file_that_cannot_be_opened_keeps_its_mode(fuse):
    make("private")
    os.chmod("private", 0o600)
    mock = fuse(f"--fail=open:{errno.ETXTBSY}")
    write(mock.backing / "old", b"old")
    os.link(mock.backing / "old", mock.backing / "other")
    before = facts(mock.backing / "old")
    assert errors_of([("private", mock.path / "old")]) == [errno.ETXTBSY]
    assert facts(mock.backing / "old") == before


@root
@both
def test_a_file_system_without_rename_or_truncate(fuse, copy):
    make("src/file")
    mock = fuse(f"--fail=rename:{errno.ENOSYS}", f"--fail=truncate:{errno.EPERM}", "--needs-trunc")
    write(mock.backing / "file", b"longer than the new")
    assert copy(mock.path) is None
    assert (os.listdir(mock.backing), facts(mock.backing / "file")) == (["file"], facts("src/file"))


@root
def test_nothing_is_emptied_for_a_source_that_cannot_be_read(fuse):
    mock = fuse(f"--fail=read:{errno.EIO}")
    write(mock.backing / "file", b"new")
    make("old")
    os.link("old", "other")
    assert (errors_of([(mock.path / "file", "old")]), read("old")) == ([errno.EIO], b"old")


def overwrite_a_mount():
    make("src/", "dst/", "outside")
    write("src/file", pattern(MIB))
    # A temporary file would not even fit.
    mount("-t", "tmpfs", "-o", "size=64k", "none", "dst")
    make("dst/file")
    mount("--bind", "outside", "dst/file")
    for copy in (
        as_list,
        as_tree,
        lambda top: failures_of("src", top, dirs_exist_ok=True, link=True),
    ):
        write("outside", b"old")
        assert not copy("dst")
        assert (os.listdir("dst"), facts("outside")) == (["file"], facts("src/file"))


@pytest.mark.host
def test_a_bind_mount_is_written_in_place():
    with_own_mounts(overwrite_a_mount)


@root
@pytest.mark.host
def test_one_file_through_two_mounts_keeps_its_order(fuse):
    make("new")
    slow = fuse("--slow=write", "--own-inodes", "--threads=4")
    write(slow.backing / "file", b"old")
    batchdev.copy_many(
        [("new", slow.path / "file"), (slow.backing / "file", slow.path / "out")], threads=2
    )
    assert read(slow.backing / "out") == b"new"
