"""A destination that folds case."""

import errno
import itertools
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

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


def test_a_rename_brings_nothing_under_a_negated_rule(fuse):
    mock = fuse("--fold-case")
    make({"src/.git": None, "src/D/x": "1", f"{mock.backing}/d/a.log": "only copy"})
    for negated in ("!/D/*.log", "!/D/**"):
        make({"src/.gitignore": f"*.log\n{negated}\n"})
        assert failures(dst=mock.path, delete=True, gitignore=True) == [("src/D", errno.EEXIST)]
    make({"src/.gitignore": "*.log\n!/other/*.log\n/D/build\n"})
    assert failures(dst=mock.path, delete=True, gitignore=True) == []
    assert contents(mock.backing)["D/a.log"] == "only copy"


def cut_a_rename_short(fuse, layout, *words):
    mock = fuse("--fold-case", f"--signal=rename:1:{signal.SIGKILL:d}")
    make({"src/top/D/x": "1", "src/other": "1", f"{mock.backing}/other": "1"})
    make({f"{mock.backing}/{path}": text for path, text in layout.items()})
    command = [PROGRAM, "sync", "--delete", *words, "src/", mock.path]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    return mock


@pytest.mark.parametrize("dropped", ["src/top/D", "src/top"])
def test_a_rename_that_cannot_be_finished_keeps_what_was_excluded(fuse, dropped):
    pattern = "/top/[dD]/keep"
    mock = cut_a_rename_short(fuse, {"top/d/keep": "only copy"}, f"--exclude={pattern}")
    shutil.rmtree(dropped)
    [(path, number)] = failures(dst=mock.path, delete=True, exclude=[pattern])
    assert number == errno.EINPROGRESS
    assert contents(path) == {"keep": "only copy"}
    assert failures(dst=mock.path, delete=True) == []
    assert contents(mock.backing) == {"other": "1"}


def test_a_dry_run_says_that_it_cannot_see_past_such_a_rename(fuse):
    mock = cut_a_rename_short(fuse, {"top/d/extra": "1"})
    assert failures(dst=mock.path, delete=True, dry_run=True) == [("src/top/D", errno.EINPROGRESS)]


def test_what_has_moved_to_a_colliding_directory_is_not_deleted(fuse):
    mock = fuse("--fold-case")
    make({"src/a/x": "1", "src/A/y": "2", f"{mock.backing}/a/y": "2"})
    assert failures(dst=mock.path, delete=True) == [("src/A", errno.EEXIST)]
    assert contents(mock.backing) == {"a/x": "1", "a/y": "2"}


def test_a_collision_is_seen_though_its_parent_changes_during_the_run(fuse):
    mock = fuse("--fold-case")
    make({"src/a/x": "1", "src/A/y": "2", f"{mock.backing}/a/y": "2"})
    time.sleep(0.02)  # Into another tick of the clock that stamps files.

    def change_the_parent(_, path):
        if path == "a/x":
            make({"src/late": "3"})

    told = failures(dst=mock.path, delete=True, onchange=change_the_parent)
    assert told == [("src/A", errno.EEXIST)]
    assert contents(mock.backing) == {"a/x": "1", "a/y": "2"}


@pytest.mark.parametrize("parent", ["a", "other/deeper"])
def test_a_file_that_a_collision_keeps_out_is_reported(fuse, parent):
    mock = fuse("--fold-case")
    make({"src/a": None, "src/A": None, f"src/{parent}/full": "1", f"src/{parent}/empty": "2"})
    make({f"{mock.backing}/a": None, f"{mock.backing}/{parent}/empty": None})
    kept = {f"{parent}/full/x": "3", f"{parent}/extra": "4"}
    make({f"{mock.backing}/{path}": text for path, text in kept.items()})
    told = failures(dst=mock.path, delete=True)
    assert told == [("src/A", errno.EEXIST), (f"src/{parent}/full", errno.ENOTEMPTY)]
    assert contents(mock.backing) == kept | {f"{parent}/empty": "2"}


def test_but_colliding_files_do_not_stop_deletions_below(fuse):
    mock = fuse("--fold-case")
    make({"src/a": "1", "src/A": "1", "src/d/x": "1", f"{mock.backing}/a": "1"})
    make({f"{mock.backing}/d/extra": "2"})
    assert failures(dst=mock.path, delete=True) == [("src/A", errno.EEXIST)]
    assert contents(mock.backing) == {"a": "1", "d/x": "1"}


def test_a_directory_that_holds_the_source_is_not_renamed(fuse):
    mock = fuse("--fold-case")
    make({f"{mock.backing}/d/src/D/x": "1"})
    source = f"{mock.path}/d/src"
    told = failures(source, mock.path, delete=True, exclude=["src"])
    assert told == [(f"{source}/D", errno.EEXIST)]
    assert contents(mock.backing) == {"d/src/D/x": "1"}


def test_no_failed_stat_hides_a_collision(fuse):
    mock = fuse("--fold-case", "--own-inodes")
    make({"src/É": "newer", f"{mock.backing}/é": "old"})
    for number in itertools.count(1):
        strace = ["strace", "-fo", "trace", f"--inject=newfstatat:error=EIO:when={number}"]
        command = [*strace, PROGRAM, "sync", "--delete", "src/", mock.path]
        assert subprocess.run(command, capture_output=True, check=False).returncode != 0
        assert contents(mock.backing) == {"é": "old"}
        if b"INJECTED" not in Path("trace").read_bytes():
            break
    assert number > 5
