"""walk() against os.walk() and os.lstat()."""

import errno
import multiprocessing
import os
import pickle
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given

import batchdev
from tests.jobs.trees import build, seeded, trees
from tests.python.support import open_descriptors, run_python
from tests.trees.support import make, make_links, opens_in, unprivileged

pytestmark = pytest.mark.usefixtures("no_leaks")

# Reading a directory may change its atime.
FIELDS = "mode ino dev nlink uid gid size blocks mtime_ns ctime_ns".split()  # noqa: SIM905


def describe(status):
    return [getattr(status, f"st_{field}") for field in FIELDS]


def expected(top):
    for dirpath, _, _ in os.walk(top):
        names = os.listdir(dirpath)
        yield dirpath, names, [describe(os.lstat(os.path.join(dirpath, name))) for name in names]


def listings(top):
    return [(path, names, list(map(describe, stats))) for path, names, stats in batchdev.walk(top)]


def paths(top, **options):
    return sorted(path for path, _, _ in batchdev.walk(top, **options))


@seeded(100)
@given(trees)
def test_generated_trees_are_listed_and_removed(tree):
    top = tempfile.mkdtemp(dir=".")
    build(top, tree)
    for argument in top, os.fsencode(top):
        assert listings(argument) == list(expected(argument))
    batchdev.rmtree(top)
    assert not os.path.lexists(top)


def test_odd_names_and_links():
    make("top/\udcfe/new\nline", "outside/secret")
    os.symlink("../outside", "top/out")
    os.symlink("loop", "top/loop")
    os.symlink("top", "link")
    for top in "top", b"top", "top//", "link", Path("top"):
        assert listings(top) == list(expected(top))
    assert paths(b"top") == [b"top", b"top/\xfe"]


def test_columns():
    make("top/a", "top/bcd")
    [(_, names, stats)] = batchdev.walk("top")
    assert dict(zip(names, stats.st_size, strict=True)) == {"a": 5, "bcd": 7}
    assert list(pickle.loads(pickle.dumps(stats))) == list(stats)


def test_names_choose_and_order_what_is_entered():
    make("top/a/", "top/b/", "top/skip/deep/", "top/old/deep/", "top/file")
    os.symlink("a", "top/link")
    seen = []
    for path, names, stats in batchdev.walk("top", onerror=seen.append):
        seen.append(path)
        if path == "top":
            os.rename("top/old", "top/new")
            names[:] = ["new", "link", "b", "file", "a"]
            assert len(stats) == 6
        elif path == "top/b":
            os.mkdir("top/b/made")
            names.append("made")
    assert seen == ["top", "top/new", "top/new/deep", "top/b", "top/b/made", "top/a"]


@pytest.mark.parametrize("topdown", [True, False])
def test_a_change_to_a_directory_is_seen_in_its_turn(topdown):
    make(*(f"top/{name}/below/file" for name in "abc"))
    os.symlink("file", "top/a/below/link")

    def sizes(listings):
        for path in Path("top").rglob("new*"):
            path.unlink()
        for count, (dirpath, found) in enumerate(listings):
            yield dirpath, found
            for directory in Path("top").glob("*/"):
                (directory / "new").write_bytes(bytes(count if topdown else 1))
                (directory / f"new{count}").touch()

    def size_of_new(dirpath, names):
        return os.path.getsize(f"{dirpath}/new") if "new" in names else None

    plain = (
        (path, (len(some + others), size_of_new(path, others)))
        for path, some, others in os.walk("top", topdown, followlinks=True)
    )
    ours = (
        (path, (len(names), stats["new"].st_size if "new" in names else None))
        for path, names, stats in batchdev.walk("top", topdown=topdown, followlinks=True)
    )
    assert list(sizes(ours)) == list(sizes(plain))


def test_a_directory_taken_from_names_is_never_opened():
    make("top/kept/", "top/skipped/")
    with opens_in("top") as opened:
        for _, names, _ in batchdev.walk("top"):
            names[:] = set(names) - {"skipped"}
    assert opened == {"kept"}


def test_failures():
    make("top/closed/file", "top/unsearchable/file", "top/open/file")
    errors = []
    with unprivileged({"top/closed": 0, "top/unsearchable": 0o444}):
        found = {path: stats for path, _, stats in batchdev.walk("top", onerror=errors.append)}
        assert sorted(found) == ["top", "top/open", "top/unsearchable"]
    assert {type(error) for error in errors} == {PermissionError}
    assert sorted(error.filename for error in errors) == ["top/closed", "top/unsearchable/file"]
    assert list(found["top/unsearchable"].errno) == [errno.EACCES]
    assert found["top/unsearchable"][0].filename == "top/unsearchable/file"


def test_a_directory_swapped_for_a_link_is_not_entered():
    make("top/swapped/", "outside/secret")
    errors = []
    walk = batchdev.walk("top", onerror=errors.append)
    next(walk)
    os.rmdir("top/swapped")
    os.symlink("../outside", "top/swapped")
    assert list(walk) == []
    assert [(error.errno, error.filename) for error in errors] == [(errno.ENOTDIR, "top/swapped")]


@pytest.mark.host
def test_a_top_that_cannot_be_read():
    make("file")
    for top, kind in ("none", FileNotFoundError), (b"file", NotADirectoryError):
        with pytest.raises(kind) as raised:
            paths(top)
        assert raised.value.filename == top
        errors = []
        assert paths(top, onerror=errors.append) == []
        assert [type(error) for error in errors] == [kind]


@pytest.mark.host
def test_bad_arguments():
    for job in batchdev.walk, batchdev.rmtree:
        with pytest.raises(TypeError):
            job(3)
        with pytest.raises(ValueError, match="null"):
            job("a\0b")
    with pytest.raises(TypeError, match="onerror"):
        batchdev.walk(".", onerror=True)
    for bad, kind in (3, TypeError), ("a/b", ValueError), ("a\0", ValueError):
        walk = batchdev.walk(".")
        next(walk)[1].append(bad)
        with pytest.raises(kind):
            next(walk)


def test_an_abandoned_walk_closes_its_descriptors():
    make("top/a/deep/", "top/b/deep/")
    before = open_descriptors()
    walk = batchdev.walk("top")
    next(walk), next(walk)
    assert open_descriptors() > before
    del walk
    assert open_descriptors() == before


@pytest.mark.host
def test_a_large_directory():
    make_links("top/large", 20_000)
    make("top/small/file")
    assert listings("top") == list(expected("top"))


@pytest.mark.host
def test_a_deep_tree_with_few_descriptors():
    script = """
import os, resource, batchdev
home = os.getcwd()
for _ in range(2000):
    os.mkdir("down")
    os.chdir("down")
os.chdir(home)
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
assert [path for path, _, _ in batchdev.walk(".")] == ["." + "/down" * n for n in range(2001)]
batchdev.rmtree("down")
"""
    assert run_python(script).stderr == ""
    assert os.listdir() == []


def test_threads_and_processes():
    make(*(f"top/{a}/{b}/file" for a in "abc" for b in "abc"))
    reference = list(expected("top"))
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(listings, ["top"] * 3)) == [reference] * 3
    with multiprocessing.get_context("fork").Pool(2) as processes:
        assert processes.map(listings, ["top"] * 2) == [reference] * 2
        processes.map(batchdev.rmtree, ["top/a", "top/b", "top/c"])
    assert os.listdir("top") == []


@pytest.mark.host
def test_one_file_system():
    assert os.stat("/dev/shm").st_dev != os.stat("/dev").st_dev
    assert "shm" in next(batchdev.walk("/dev", one_file_system=True))[1]
    assert "/dev/shm" not in paths("/dev", one_file_system=True)
    walk = batchdev.walk("/dev")
    next(walk)[1][:] = ["shm"]
    assert next(walk)[0] == "/dev/shm"
    walk.close()
