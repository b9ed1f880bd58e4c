"""Results with no object for each entry: paths(), columns() and walk(stat=False)."""

import asyncio
import os

import pytest

import batchdev
from batchdev import aio
from tests.trees.support import below, make, make_links, make_wide, unprivileged

pytestmark = pytest.mark.usefixtures("no_leaks")


def check_columns(paths, stats):
    assert list(stats.st_ino) == [os.lstat(path).st_ino for path in paths]
    assert [each.st_size for each in stats] == [os.lstat(path).st_size for path in paths]


@pytest.mark.parametrize("top", ["top", "top/", b"./top"])
def test_paths_and_columns(top):
    make_wide("top", 5, 3)
    make("top/\udcfe/é", "top/" + "/".join(["long" * 60] * 3))
    os.symlink("nowhere", "top/link")
    assert sorted(batchdev.scan(top, threads=3).paths()) == below(top)
    paths, stats = batchdev.scan(top, stat=True, threads=3).columns()
    assert sorted(paths) == below(top)
    check_columns(paths, stats)


def test_they_give_what_is_left():
    make_links("top", 2500)
    entries = batchdev.scan("top", stat=True)
    first = next(entries)
    paths, stats = entries.columns()
    assert sorted([first.path, *paths]) == below("top")
    assert set(stats.st_ino) == {first.inode()}
    assert len(stats) == len(paths)
    assert entries.paths() == list(entries) == []
    with batchdev.scan("top") as entries:
        next(entries)
    assert entries.paths() == []


def test_columns_need_stats():
    with pytest.raises(ValueError, match="stat=True"):
        batchdev.scan(".").columns()


def test_failures_are_no_rows():
    make("top/closed/a", "top/unsearchable/b", "top/c")
    errors = []
    with unprivileged({"top/closed": 0, "top/unsearchable": 0o444}):
        with pytest.raises(PermissionError):
            batchdev.scan("top").paths()
        paths, stats = batchdev.scan("top", stat=True, onerror=errors.append).columns()
    assert sorted(error.filename for error in errors) == ["top/closed", "top/unsearchable/b"]
    assert sorted(paths) == ["top/c", "top/closed", "top/unsearchable"]
    check_columns(paths, stats)


def test_a_handler_cannot_use_the_scan():
    entries = batchdev.scan("missing", onerror=lambda _: entries.paths())
    with pytest.raises(ValueError, match="already running"):
        entries.paths()


def test_awaited():
    make("top/a", "top/b/c")

    async def main():
        entries = aio.scan("top")
        assert sorted(await entries.paths()) == below("top")
        with pytest.raises(ValueError, match="has been used"):
            await entries.paths()
        paths, stats = await aio.scan("top", stat=True, include=["b/*"]).columns()
        assert paths == ["top/b/c"]
        check_columns(paths, stats)

    asyncio.run(main())


@pytest.mark.parametrize("options", [{}, {"topdown": False}, {"followlinks": True}])
def test_a_walk_with_no_stats(options):
    make("top/a/b/c", "top/d", "other/e")
    os.symlink("../other", "top/link")
    os.symlink("d", "top/file-link")
    expected = [(path, names, None) for path, names, _ in batchdev.walk("top", **options)]
    assert list(batchdev.walk("top", stat=False, **options)) == expected


def test_such_a_walk_makes_none_and_can_be_steered():
    make("top/unsearchable/file", "top/skipped/file")
    seen = []
    with unprivileged({"top/unsearchable": 0o444}):
        for _, names, _ in batchdev.walk("top", stat=False):
            names[:] = [name for name in names if name != "skipped"]
            seen += names
    assert seen == ["unsearchable", "file"]
