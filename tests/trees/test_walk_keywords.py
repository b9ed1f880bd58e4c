"""walk()'s keywords against os.walk(), and a walk that has no descriptors to spare."""

import errno
import os
import tempfile

import pytest
from hypothesis import given, strategies as st

import batchdev
from tests.jobs.trees import build, seeded, trees
from tests.trees.support import make, make_links, no_spare_descriptors, unprivileged

pytestmark = pytest.mark.usefixtures("no_leaks")


def listings(top, **options):
    return [(path, sorted(names)) for path, names, _ in batchdev.walk(top, **options)]


def expected(top, **options):
    return [(path, sorted(some + others)) for path, some, others in os.walk(top, **options)]


@seeded(30)
@given(trees, st.booleans(), st.sampled_from([1, 3, "auto"]))
def test_generated_trees(tree, topdown, threads):
    top = tempfile.mkdtemp(dir=".")
    build(top, tree)
    assert listings(top, topdown=topdown, threads=threads) == expected(top, topdown=topdown)


def test_bottom_up_can_remove_as_it_goes():
    make(*(f"top/{a}/{b}/file" for a in "abc" for b in "ab"))
    for path, names, stats in batchdev.walk("top", topdown=False):
        for name in names:
            (os.unlink if name == "file" else os.rmdir)(os.path.join(path, name))
        assert len(stats) == len(names)
        names.clear()
    assert os.listdir("top") == []


def test_bottom_up_passes_over_what_cannot_be_read():
    make("top/a/locked/file", "top/b/file")
    errors = []
    with unprivileged({"top/a/locked": 0}):
        found = listings("top", topdown=False, onerror=errors.append)
        assert found == expected("top", topdown=False)
    assert [error.filename for error in errors] == ["top/a/locked"]
    with pytest.raises(FileNotFoundError):
        listings("none", topdown=False)


@pytest.mark.parametrize("topdown", [True, False])
def test_links_are_followed(topdown):
    make("top/a/file", "outside/below/file")
    os.mkfifo("fifo")
    targets = ["../outside", "../outside", "a", "a/file", "../fifo", "none", "6"]
    for name, target in enumerate(targets):
        os.symlink(target, f"top/{name}")
    options = {"topdown": topdown, "followlinks": True}
    assert listings("top", onerror=pytest.fail, **options) == expected("top", **options)
    assert next(batchdev.walk("top", followlinks=True))[2]["0"] == os.lstat("top/0")


def test_cycles_are_not_entered():
    make("top/a/", "top/b/")
    for path, target in ("top/self", "."), ("top/a/to_b", "../b"), ("top/b/to_a", "../a"):
        os.symlink(target, path)
    errors = []
    found = listings("top", followlinks=True, onerror=errors.append)
    assert sorted(dict(found)) == ["top", "top/a", "top/a/to_b", "top/b", "top/b/to_a"]
    assert sorted((error.errno, error.filename) for error in errors) == [
        (errno.ELOOP, path) for path in ["top/a/to_b/to_a", "top/b/to_a/to_b", "top/self"]
    ]
    with pytest.raises(OSError, match=os.strerror(errno.ELOOP)):
        listings("top", followlinks=True)


def test_stats_by_name_outlast_changes_to_names():
    make("top/a", "top/bb", "top/\udcfecc")
    for top in "top", b"top":
        ((path, names, stats),) = batchdev.walk(top)
        removed = names.pop(0)
        names.reverse()
        for name in *names, removed:
            assert stats[name] == os.lstat(os.path.join(path, name))
        with pytest.raises(KeyError):
            stats[top]


def test_names_may_gain_a_directory():
    make("top/old/file")
    errors = []
    walk = batchdev.walk("top", onerror=errors.append)
    names = next(walk)[1]
    os.rename("top/old", "top/new")
    os.mkfifo("top/fifo")
    names += ["new", "fifo"]
    assert [path for path, _, _ in walk] == ["top/new"]
    assert [(error.errno, error.filename) for error in errors] == [(errno.ENOTDIR, "top/fifo")]


def test_threads_give_the_same_stats():
    make_links("top", 300)
    make("top/other")
    ((_, names, stats),) = batchdev.walk("top", threads=3)
    assert names == os.listdir("top")
    assert list(stats.st_ino) == [os.lstat(f"top/{name}").st_ino for name in names]


@pytest.mark.parametrize("followlinks", [False, True])
def test_with_none_to_spare_it_survives_chdir(followlinks):
    make(*(f"top/{a}/{b}/c/file" for a in "ab" for b in "ab"), "elsewhere/top/decoy/")
    reference = expected("top")
    elsewhere = os.path.abspath("elsewhere")
    found = []
    with no_spare_descriptors() as in_upper_half:
        for path, names, _ in batchdev.walk("top", followlinks=followlinks, onerror=pytest.fail):
            assert in_upper_half() == []
            found.append((path, sorted(names)))
            os.chdir(elsewhere)
    assert found == reference


def test_with_none_to_spare_a_renamed_top_is_a_failure():
    make("top/a/file")
    errors = []
    with no_spare_descriptors():
        walk = batchdev.walk("top", onerror=errors.append)
        next(walk)
        os.rename("top", "moved")
        make("top/a/decoy")
        assert list(walk) == []
    assert [(error.errno, error.filename) for error in errors] == [(errno.ENOENT, "top/a")]


def test_with_some_to_spare_a_renamed_top_is_no_matter():
    make("top/a/b/file")
    walk = batchdev.walk("top", onerror=pytest.fail)
    next(walk)
    os.rename("top", "moved")
    assert [path for path, _, _ in walk] == ["top/a", "top/a/b"]
