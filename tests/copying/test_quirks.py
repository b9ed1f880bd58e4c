"""On odd file systems a copy is exact, and is made wherever cp or shutil can make one."""

import errno
import os
import subprocess

import pytest

import batchdev
from tests.jobs.support import pattern, read, write
from tests.trees.support import make

from .support import LONG_AGO, MIB, errors_of, facts, failures_of, rights, snapshot

pytestmark = pytest.mark.root

# A file system's false hole may begin with zeros.
DATA = bytes(40_000) + pattern(300_000)


@pytest.mark.parametrize(
    "quirks",
    [
        "--false-holes",
        "--false-holes --no-blocks",
        "--no-seek",
        "--no-seek --no-blocks",
        "--size=0",
        "--size=200000",
        "--size=900000",
    ],
)
def test_a_source_that_misleads(fuse, backend, quirks):
    mock = fuse(*quirks.split())
    write(mock.backing / "file", DATA)
    make("linked")
    os.link("linked", "other")
    batchdev.copy_many(
        [(mock.path / "file", name) for name in ("new", "linked", mock.path / "near")]
    )
    assert read(mock.path / "file") == DATA
    assert [read(name) == DATA for name in ("new", "other", mock.backing / "near")] == [True] * 3


def test_a_false_hole_that_begins_with_many_zeros(fuse):
    mock = fuse("--false-holes")
    write(mock.backing / "file", bytes(300_000) + b"end")
    batchdev.copy_many([(mock.path / "file", "new")])
    assert read("new") == read(mock.backing / "file")


@pytest.mark.parametrize(
    "quirk",
    ["--no-seek", "--stamp-on-close", "--create-then-open", f"--fail=truncate:{errno.EPERM}"],
)
def test_a_destination_with_a_quirk(fuse, backend, quirk):
    make("src/small")
    with open("src/sparse", "wb") as file:
        file.truncate(400_000)
        os.pwrite(file.fileno(), b"data", 200_000)
    for name in "src/small", "src/sparse":
        os.chmod(name, 0o444)
        os.utime(name, ns=(LONG_AGO, LONG_AGO))
    mock = fuse(quirk)
    for _ in range(2):
        batchdev.copytree("src", mock.path / "tree", dirs_exist_ok=True)
        batchdev.copy_many([("src/small", mock.path)])
        assert snapshot(f"{mock.backing}/tree") == snapshot("src")
        assert facts(mock.backing / "small") == facts("src/small")


@pytest.mark.parametrize("hole", [0, MIB])
def test_a_file_that_grows_at_every_moment(fuse, hole):
    mock = fuse("--grow")
    with open(mock.backing / "log", "wb") as log:
        log.seek(hole)
        log.write(b"x" * 200_000)
    batchdev.copy_many([(mock.path / "log", "copy")])
    assert len(read("copy")) > hole + 200_000
    assert read(mock.backing / "log").startswith(read("copy"))


@pytest.mark.parametrize("call", ["utimens", "chmod", "chown", "setxattr", "getxattr", "listxattr"])
@pytest.mark.parametrize("number", [errno.EPERM, errno.EOPNOTSUPP])
def test_what_is_refused_costs_neither_contents_nor_mode(fuse, call, number):
    modes = {"d": 0o750, "d/new": 0o640, "old": 0o644, "other": 0o640, "program": 0o755}
    make("src/d/new", "src/old", "src/other", "src/program")
    for name, mode in modes.items():
        os.chmod(f"src/{name}", mode)
    os.setxattr("src/old", "trusted.a", b"1")
    mock = fuse(f"--fail={call}:{number}")
    make(f"{mock.backing}/dst/old", f"{mock.backing}/dst/other")
    failed = failures_of("src", mock.path / "dst", dirs_exist_ok=True)
    assert len(failed) == (6 if call == "utimens" else 0)
    subprocess.run(["diff", "-r", "src", mock.backing / "dst"], check=True)
    assert {name: rights(mock.backing / "dst" / name)[2] for name in modes} == modes


def test_an_attribute_that_does_not_fit_is_reported_once_the_copy_is_there(fuse):
    make("file")
    os.setxattr("file", "trusted.a", b"1")
    mock = fuse(f"--fail=setxattr:{errno.E2BIG}")
    write(mock.backing / "file", b"old")
    assert errors_of([("file", mock.path)]) == [errno.E2BIG]
    assert facts(mock.backing / "file")[:3] == facts("file")[:3]


@pytest.mark.parametrize("number", [errno.EACCES, errno.EPERM, errno.ENOSYS])
def test_a_refused_link_is_copied(fuse, number):
    mock = fuse(f"--fail=link:{number}")
    make(f"{mock.backing}/src/new", f"{mock.backing}/src/old", f"{mock.backing}/dst/old")
    batchdev.copytree(mock.path / "src", mock.path / "dst", link=True, dirs_exist_ok=True)
    assert snapshot(f"{mock.backing}/dst") == snapshot(f"{mock.backing}/src")
