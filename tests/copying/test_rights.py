"""A copy lets in nobody that its source kept out. jobs_rights.c looks between the calls too."""

import errno
import os
import struct
import subprocess

import pytest

import batchdev
from tests.jobs.support import read, write
from tests.trees.support import NOBODY, make, unprivileged

from .support import (
    GROUP,
    USER,
    errors_of,
    facts,
    failures_of,
    in_group,
    rights,
    set_acl,
    set_rights,
    snapshot,
)

pytestmark = pytest.mark.root


@pytest.mark.parametrize(
    ("source", "old", "expected"),
    [
        ((USER, GROUP, 0o6755), None, (0, 0, 0o755)),
        ((0, GROUP, 0o6755), None, (0, GROUP, 0o6755)),
        ((0, 0, 0o6755), (USER, GROUP, 0o644), (USER, GROUP, 0o755)),
        ((USER, GROUP, 0o6750), (USER, GROUP, 0o644), (USER, GROUP, 0o6750)),
        ((USER, GROUP, 0o644), None, (0, 0, 0o644)),
        ((USER, GROUP, 0o640), None, (0, GROUP, 0o640)),
        ((0, 0, 0o664), (USER, GROUP, 0o666), (USER, GROUP, 0o644)),
    ],
)
def test_a_right_goes_only_with_its_owner_or_group(source, old, expected):
    make("src/file", "tree/", "list/", "in_place/")
    set_rights("src/file", *source)
    if old:
        for top in "tree", "list", "in_place":
            make(f"{top}/file")
            set_rights(f"{top}/file", *old)
        os.link("in_place/file", "other")
    batchdev.copytree("src", "tree", dirs_exist_ok=True)
    batchdev.copy_many([("src/file", "list"), ("src/file", "in_place")])
    assert rights("tree/file") == rights("list/file") == rights("in_place/file") == expected


def test_a_group_that_cannot_be_kept_gets_what_everyone_had():
    make("src/d/file", "src/shared")
    with in_group(GROUP), unprivileged({"src/d": 0o2750, "src/shared": 0o664}):
        os.seteuid(0)
        os.chown("src/shared", USER, USER)
        os.seteuid(NOBODY)
        batchdev.copytree("src", "dst")
    assert (rights("dst/d"), rights("dst/shared")) == (
        (NOBODY, GROUP, 0o700),
        (NOBODY, GROUP, 0o644),
    )


def test_capabilities_outlast_the_writing():
    make("file", "theirs")
    os.setxattr("file", "security.capability", struct.pack("<5I", 2 << 24, 1 << 13, 0, 0, 0))
    os.chown("theirs", USER, GROUP)
    batchdev.copy_many([("file", "new"), ("file", "theirs")])
    assert (facts("new"), os.listxattr("theirs")) == (facts("file"), [])


@pytest.mark.parametrize(
    ("named", "group", "other", "mode"), [(6, 0, 0, 0o600), (6, 4, 4, 0o644), (0, 4, 4, 0o600)]
)
def test_an_acl_where_there_can_be_none(fuse, named, group, other, mode):
    make("src/file")
    set_acl("src/file", "access", owner=6, named=named, group=group, mask=6, other=other)
    set_acl("src", "access", owner=7, named=7, group=0, mask=7, other=0)
    mock = fuse("--no-xattrs")
    batchdev.copytree("src", mock.path / "dst")
    assert (rights(mock.backing / "dst/file")[2], rights(mock.backing / "dst")[2]) == (mode, 0o700)


def test_a_default_acl_adds_nothing_as_with_cp():
    make("src/a/file", "src/b/file", "src/file", "team/")
    os.chmod("src/a/file", 0o640)
    set_acl("src/b", "default", owner=7, named=5, group=5, mask=5, other=0)
    set_acl("team", "default", owner=7, named=7, group=5, mask=7, other=0)
    subprocess.run(["cp", "-a", "src/a/file", "team/theirs"], check=True)
    batchdev.copy_many([("src/a/file", "team/ours")])
    assert facts("team/ours") == facts("team/theirs") == facts("src/a/file")
    for _ in range(2):
        batchdev.copytree("src", "team/dst", dirs_exist_ok=True)
        assert snapshot("team/dst") == snapshot("src")
    batchdev.copytree("src", "team", dirs_exist_ok=True)
    assert facts("team/file") == facts("src/file")
    assert os.listxattr("team") == ["system.posix_acl_default"]


@pytest.mark.parametrize("refusal", [[], [f"--fail=chmod:{errno.EPERM}"]])
def test_a_private_file_is_not_written_where_all_could_read_it(fuse, refusal):
    make("private", "public")
    os.chmod("private", 0o600)
    mock = fuse("--mode=644", *refusal)
    write(mock.backing / "old", b"old")
    pairs = [("private", mock.path / "new"), ("private", mock.path / "old")]
    assert (errors_of(pairs), mock.calls("write")) == ([errno.EPERM] * 2, 0)
    assert (os.listdir(mock.backing), read(mock.backing / "old")) == (["old"], b"old")
    assert errors_of([("public", mock.path)]) == [None]


def test_a_directory_that_is_there_is_closed_before_it_is_filled():
    make("src/file", "dst/")
    os.chmod("src", 0o700)
    os.mkfifo("src/fifo")
    seen = []
    batchdev.copytree(
        "src", "dst", dirs_exist_ok=True, onerror=lambda _: seen.append(rights("dst"))
    )
    assert seen == [(0, 0, 0o700)]


def test_a_directory_that_cannot_be_closed_is_not_filled(fuse):
    make("src/file")
    os.chmod("src", 0o700)
    mock = fuse(f"--fail=chmod:{errno.EPERM}")
    assert [number for *_, number in failures_of("src", mock.path, dirs_exist_ok=True)] == [
        errno.EPERM
    ]
    assert os.listdir(mock.backing) == []
