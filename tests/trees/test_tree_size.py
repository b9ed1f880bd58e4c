"""tree_size() against GNU du and os.lstat()."""

import errno
import os
import stat
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

import batchdev
from tests.jobs.trees import build, seeded, trees
from tests.trees.support import below, gnu_du, make, make_links, unprivileged

pytestmark = pytest.mark.usefixtures("no_leaks")


def size_of(*paths):
    distinct = {status.st_ino: status for status in map(os.lstat, paths)}.values()
    directories = sum(stat.S_ISDIR(status.st_mode) for status in distinct)
    return batchdev.TreeSize(
        disk_usage=sum(status.st_blocks * 512 for status in distinct),
        apparent_size=sum(status.st_size for status in distinct),
        files=len(distinct) - directories,
        directories=directories,
    )


@seeded(50)
@given(trees, st.sampled_from([1, 2, 5, "auto"]))
def test_generated_trees(tree, threads):
    top = tempfile.mkdtemp(dir=".")
    build(top, tree)
    for argument in Path(top), os.fsencode(top):
        assert batchdev.tree_size(argument, threads=threads) == size_of(top, *below(top))


@pytest.mark.parametrize("exclude", [[], ["b", "*.o"]])
def test_agrees_with_du(exclude):
    make("top/a/x.o", "top/b/file", "top/c/sparse", "top/\udcfe/")
    os.truncate("top/c/sparse", 1 << 30)
    for name in "ac":
        os.link("top/b/file", f"top/{name}/link")
    size = batchdev.tree_size("top", exclude=exclude, threads=4)
    words = [f"--exclude={pattern}" for pattern in exclude]
    assert gnu_du("-B1", *words, "top") == (0, b"%d\ttop\n" % size.disk_usage)
    assert gnu_du("--inodes", *words, "top") == (0, b"%d\ttop\n" % (size.files + size.directories))


def test_the_top_is_followed_and_never_excluded():
    make_links("top", 3)
    os.symlink("top", "link")
    assert batchdev.tree_size("link", exclude=["link", "top"]) == size_of("top", "top/0")
    assert batchdev.tree_size("top/0") == size_of("top/0")


@pytest.mark.parametrize("threads", [1, 4])
def test_failures(threads):
    make("top/locked/file", "top/unsearchable/\udcfe", "top/open/file")
    seen = size_of("top", "top/locked", "top/unsearchable", "top/open", "top/open/file")
    errors = []
    with unprivileged({"top/locked": 0, "top/unsearchable": 0o444}):
        assert batchdev.tree_size(b"top", onerror=errors.append, threads=threads) == seen
        with pytest.raises(ZeroDivisionError):
            batchdev.tree_size("top", onerror=lambda error: 1 / 0, threads=threads)
        with pytest.raises(PermissionError):
            batchdev.tree_size("top/locked/", threads=threads)
    assert sorted((error.errno, error.filename) for error in errors) == [
        (errno.EACCES, b"top/locked"),
        (errno.EACCES, b"top/unsearchable/\xfe"),
    ]


@pytest.mark.parametrize("top", ["none", "", b"none/below"])
def test_a_missing_top(top):
    with pytest.raises(FileNotFoundError) as raised:
        batchdev.tree_size(top)
    errors = []
    assert batchdev.tree_size(top, onerror=errors.append) == (0, 0, 0, 0)
    assert [error.filename for error in errors] == [raised.value.filename] == [top]


def test_bad_arguments():
    for error, options in [
        (TypeError, {"exclude": "*.c"}),
        (TypeError, {"onerror": 1}),
        (ValueError, {"exclude": ["[a"]}),
        (ValueError, {"threads": "many"}),
    ]:
        with pytest.raises(error):
            batchdev.tree_size(".", **options)


@pytest.mark.host
def test_one_file_system():
    assert os.stat("/dev/shm").st_dev != os.stat("/dev").st_dev
    others = [name for name in os.listdir("/dev") if name != "shm"]
    assert batchdev.tree_size("/dev", exclude=others, one_file_system=True) == size_of("/dev")
    assert batchdev.tree_size("/dev", exclude=others).directories > 1
