"""A destination that folds case."""

import errno
import os
import signal
import subprocess

import pytest

import batchdev
from tests.copying.support import snapshot

from .support import PROGRAM, changes, contents, failures, make

pytestmark = [pytest.mark.root, pytest.mark.usefixtures("no_leaks")]


@pytest.mark.parametrize("delete", [False, True])
@pytest.mark.parametrize("names", [("a", "A"), ("a/x", "A/y"), ("a", "A/y")])
def test_names_that_collide_are_an_error(fuse, names, delete):
    mock = fuse("--fold-case")
    make({f"src/{name}": name for name in names})
    for _ in range(2):
        [(path, number)] = failures(dst=mock.path, delete=delete)
        [winner] = [name for name in names if name[0] != path[-1]]
        assert (number, contents(mock.backing)) == (errno.EEXIST, {winner: winner})


@pytest.mark.parametrize("quirks", [(), ("--cache",)])
def test_a_name_whose_case_has_changed_is_renamed_with_delete(fuse, quirks):
    mock = fuse("--fold-case", *quirks)
    make({"src/A": "newer", "src/B": "same", "src/D/x": "new", "src/D/z": "same"})
    old = {"a": "old", "b": "same", "d/y": "old", "d/z": "same"}
    make({f"{mock.backing}/{path}": text for path, text in old.items()})
    for top, name, other in (("src", "B", "C"), (mock.backing, "b", "c")):
        os.link(f"{top}/{name}", f"{top}/{other}")
    assert failures(dst=mock.path) == [(f"src/{name}", errno.EEXIST) for name in "ABCD"]

    foretold = changes(dst=mock.path, delete=True, dry_run=True)
    assert contents(mock.backing) == old | {"c": "same"}
    assert changes(dst=mock.path, delete=True) == foretold
    assert [path for change, path in foretold if change != "update"] == ["A", "D/x", "D/y"]
    assert len({path for _, path in foretold}) == len(foretold)
    assert snapshot(str(mock.backing)) == snapshot("src")


def test_and_is_not_deleted_if_the_copy_fails(fuse):
    mock = fuse("--fold-case", f"--fail=write:{errno.ENOSPC}")
    make({"src/A": "newer", "src/D/x": "newer"})
    make({f"{mock.backing}/a": "old", f"{mock.backing}/d/x": "old"})
    assert [error for _, error in failures(dst=mock.path, delete=True)] == [errno.ENOSPC] * 2
    assert contents(mock.backing) == {"A": "old", "D/x": "old"}


@pytest.mark.parametrize("quirks", [(), ("--own-inodes",)])
def test_beyond_ascii_that_takes_the_inode_number(fuse, quirks):
    mock = fuse("--fold-case", *quirks)
    make({"src/É": "newer", "src/A": "newer"})
    make({f"{mock.backing}/é": "old", f"{mock.backing}/a": "old"})
    assert failures(dst=mock.path, delete=True) == [("src/É", errno.EEXIST)] * len(quirks)
    assert contents(mock.backing) == {"A": "newer"} | ({"é": "old"} if quirks else {"É": "newer"})


def test_a_hard_link_is_not_taken_for_another_spelling(fuse):
    mock = fuse("--fold-case")
    make({"src/a": "1", "src/A": "22", f"{mock.backing}/a": "1"})
    os.link(f"{mock.backing}/a", f"{mock.backing}/extra")
    assert failures(dst=mock.path, delete=True) == [("src/A", errno.EEXIST)]
    assert contents(mock.backing)["a"] == "1"


def test_but_a_link_from_another_directory_does_no_harm(fuse):
    mock = fuse("--fold-case")
    make({"src/É": "newer", f"{mock.backing}/é": "old"})
    os.link(f"{mock.backing}/é", "older")
    assert failures(dst=mock.path, delete=True) == []
    assert contents(mock.backing) == {"É": "newer"}


@pytest.mark.parametrize("delete", [False, True])
def test_the_next_run_finishes_a_rename_that_was_cut_short(fuse, delete):
    mock = fuse("--fold-case", f"--signal=rename:1:{signal.SIGKILL:d}")
    make({"src/D/x": "1", f"{mock.backing}/d/x": "1", f"{mock.backing}/d/keep": "2"})
    command = [PROGRAM, "sync", "--delete", "src/", mock.path]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    assert batchdev.sync("src", mock.path, delete=delete, exclude=["D/keep"]).copied == 0
    assert contents(mock.backing) == {"D/x": "1", "D/keep": "2"}


def test_a_rename_takes_nothing_out_of_its_exclusion(fuse):
    mock = fuse("--fold-case")
    make({"src/D/x": "1", f"{mock.backing}/d/keep": "2"})
    assert failures(dst=mock.path, delete=True, exclude=["/d/keep"]) == [("src/D", errno.EEXIST)]
    assert failures(dst=mock.path, delete=True, exclude=["keep"]) == []
    assert contents(mock.backing) == {"D/x": "1", "D/keep": "2"}


def test_a_directory_that_another_name_leads_to_is_not_replaced(fuse):
    mock = fuse("--fold-case")
    make({"src/A": "file", "src/a/x": "1", f"{mock.backing}/A/x": "1"})
    told = failures(dst=mock.path, delete=True)
    assert told == [("src/A", errno.ENOTEMPTY), ("src/a", errno.EEXIST)]
    assert contents(mock.backing) == {"A/x": "1"}
